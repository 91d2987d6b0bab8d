-- Says whether a task has ended, at one instant.
--
-- Keys: after the queue's, that of the task's record (see features/result.lua).
-- Arguments: id.
-- Items: the record, if the task is no longer stored. Notes: 'stored', its state
--   if it is; 'heard', if its end will be announced; 'outbox', if a record may
--   still be on its way.

local ref = call('HGET', K.ids, text('id')) or text('id')
if call('HEXISTS', K.tasks, ref) == 1 then
  note('stored', state_of(ref) or 'ready')
  local ok, mark = pcall(cjson.decode, call('HGET', K.marks, ref) or '{}')
  if ok and type(mark) == 'table' and mark.result then note('heard', 1) end
  return
end
if meta.outbox then note('outbox', 1) end
return { call('GET', KEYS[#KEYS]) or nil }
