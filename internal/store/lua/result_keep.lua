-- Stores the records of cancelled tasks; see features/result.lua.
--
-- Keys: after the queue's, each record's.
-- Arguments: the letters (see args.letters); result, each letter's id, key, value
--   and life in ms. A value starts with its task's ref.
-- Invariant: a record is not stored once a later task has taken its id.

drain()
local records = list('result')
for i = 4 * unseen() - 3, #records, 4 do
  local id, key, value, life = unpack(records, i, i + 3)
  if call('HGET', K.inbox, '\n' .. id) == string.sub(value, 1, REF_LENGTH) then
    call('HDEL', K.inbox, '\n' .. id)
    if tonumber(life) > 0 then call('SET', key, value, 'PX', life) end
  end
end
