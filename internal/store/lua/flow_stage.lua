-- Adds to a flow's hash what is too large to go with a step's outcome.
--
-- Keys: after the queue's, the flow's hash.
-- Arguments: life, the flow's; fields, names and values.
-- Invariant: nothing reads these fields until an outcome names them, and they go
--   with the flow. It works on a full Redis, or the step could not end.

local stored = call('HGET', KEYS[#KEYS], 'flow')
local head = stored and cjson.decode(stored)
if not head or head.life ~= text('life') or head.state then return end
drain()
call('HSET', KEYS[#KEYS], unpack(list('fields')))
