-- Counts a queue's tasks by state, at one instant.
--
-- Items: the ref and record of the oldest ready task, if there is one.
-- Notes: every field of meta, and the size of each state.

for field, value in pairs(meta) do
  if field ~= 'format' then note(field, value) end
end
note('ready', call('LLEN', K.ready) - (meta.blanks or 0))
for _, state in ipairs({ 'scheduled', 'retrying', 'waiting', 'dead' }) do
  note(state, call('ZCARD', K[state]))
end
note('records', call('HLEN', K.tasks))

local oldest = call('LINDEX', K.ready, 0)
if oldest then return { oldest, call('HGET', K.tasks, oldest) } end
