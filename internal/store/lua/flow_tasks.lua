-- Reads a batch of tasks and their states, at one instant.
--
-- Arguments: refs.
-- Items: for each, its record or nil, and its state; ready may also be running.

local refs, items = list('refs'), {}
for i, record in ipairs(call('HMGET', K.tasks, unpack(refs))) do
  items[2 * i - 1] = record
  items[2 * i] = record and state_of(refs[i]) or 'ready'
end
return items
