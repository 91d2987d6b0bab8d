-- Reads the heads of flows.
--
-- Keys: after the queue's, the hash of each flow.
-- Arguments: count, how many those are.
-- Items: each head, or nil.

local items = {}
for i = 1, number('count') do items[i] = call('HGET', KEYS[#KEYS - number('count') + i], 'flow') end
return items
