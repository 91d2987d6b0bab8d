-- Reads tasks and whether each is dead, at one instant.
--
-- Arguments: ids, each an id or a ref.
-- Items: for each, its ref, its score among the dead or nil, and its record.

local refs, items = list('ids'), {}
for i, ref in ipairs(call('HMGET', K.ids, unpack(refs))) do refs[i] = ref or refs[i] end
local scores, records = call('ZMSCORE', K.dead, unpack(refs)), call('HMGET', K.tasks, unpack(refs))
for i, ref in ipairs(refs) do
  items[3 * i - 2] = ref
  items[3 * i - 1] = score(scores[i]) or false
  items[3 * i] = records[i]
end
return items
