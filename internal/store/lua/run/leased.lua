-- Runs a worker's script, which knows a repeat by itself (see shared/lease.lua).

local items = main()
