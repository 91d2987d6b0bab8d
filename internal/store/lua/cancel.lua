-- Cancels live tasks; see features/cancel.lua for those ready or running.
--
-- Keys: as shared/workers.lua says.
-- Arguments: refs, with no repeats; workers.
-- Notes: 'count', how many it cancelled; 'more', if blanks are left to trim.
-- Invariant: a task that is done, dead or already cancelled is left alone.

drain()
local refs, holder = list('refs'), {}
local steady = each_claim(function(key, joined)
  for _, ref in ipairs(split(joined, {})) do holder[ref] = key end
end)
if not steady then return end

local state, marked_as = {}, variadic('HMGET', K.cancelled, refs)
for _, name in ipairs({ 'dead', 'scheduled', 'retrying', 'waiting' }) do
  local found = {}
  for i, at in ipairs(variadic('ZMSCORE', K[name], refs)) do
    if at then
      state[refs[i]] = name
      found[#found + 1] = refs[i]
    end
  end
  if name ~= 'dead' then variadic('ZREM', K[name], found) end
end

local ended, entries, told, count = {}, {}, {}, 0
for i, ref in ipairs(refs) do
  local key = holder[ref]
  if state[ref] ~= 'dead' and not marked_as[i] and call('HEXISTS', K.tasks, ref) == 1 then
    count = count + 1
    if key then told[key] = (told[key] or '') .. ref else ended[#ended + 1] = ref end
    if not state[ref] then
      entries[#entries + 1] = ref
      entries[#entries + 1] = key and 'running' or 'ready'
      if not key then add('blanks', 1) end
    end
  end
end

if #entries > 0 then set('cancel', 1) end
variadic('HSET', K.cancelled, entries)
for key, joined in pairs(told) do
  call('HSET', key, 'cancel', (call('HGET', key, 'cancel') or '') .. joined)
  wakes.look = true
end
finish(ended, 'cancelled')

note('count', count)
if feature_named('cancel').trim(1024) then note('more', 1) end
