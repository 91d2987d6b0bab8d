-- Stores the records of cancelled tasks; see features/result.lua.
--
-- Keys: after the queue's, each record's.
-- Arguments: the letters (see args.letters); result, each letter's key, value
--   and life in ms. A value starts with its task's ref.
-- Invariant: the record of a later task with the same id stands.

drain()
local records = list('result')
for i = 3 * unseen() - 2, #records, 3 do
  local made = function(value) return tonumber(string.sub(value, 2, 10), 32) or 0 end
  local stored = call('GETRANGE', records[i], 0, REF_LENGTH - 1)
  if tonumber(records[i + 2]) > 0 and made(stored) <= made(records[i + 1]) then
    call('SET', records[i], records[i + 1], 'PX', records[i + 2])
  end
end
