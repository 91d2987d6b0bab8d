-- wakes holds what to tell the queue's workers when the script ends: 'ready'
-- (the list has tasks again) reaches those with a free slot, and 'look' makes
-- every one call in.
local wakes = {}
