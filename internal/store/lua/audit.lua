-- Checks, at one instant, that a queue's counts agree.
--
-- Keys: as shared/workers.lua says.
-- Notes: 'problem' for each thing that is wrong.

local function problem(...) note('problem', string.format(...)) end

local held = 0
if not each_claim(function(_, joined) held = held + #joined / REF_LENGTH end) then return end
local running = tonumber(meta.running or 0)
if held ~= running then problem('%d tasks count as running, and workers hold %d', running, held) end

local records, placed = call('HLEN', K.tasks), call('LLEN', K.ready) - (meta.blanks or 0) + held
for _, state in ipairs({ 'scheduled', 'retrying', 'waiting', 'dead' }) do
  placed = placed + call('ZCARD', K[state])
end
if records ~= placed then problem('%d tasks are stored, and the states hold %d', records, placed) end

for _, part in ipairs({ 'payloads', 'histories', 'marks', 'ids' }) do
  local entries = call('HLEN', K[part])
  if entries > records then problem('%d %s are stored for %d tasks', entries, part, records) end
end

local cancels = call('HLEN', K.cancelled)
if cancels > 0 and not meta.cancel or cancels > (meta.blanks or 0) + records then
  problem('%d cancels are pending that nothing will finish', cancels)
end

for _, state in ipairs({ 'scheduled', 'retrying' }) do
  local first = score(call('ZRANGE', K[state], 0, 0, 'WITHSCORES')[2])
  if first and (not meta.due or first < tonumber(meta.due)) then
    problem('a %s task falls due before workers would look for it', state)
  end
end
