-- Checks, at one instant, that a queue's counts agree.
--
-- Keys: after the queue's, the hash of each worker in the argument workers.
-- Notes: 'problem' for each thing that is wrong, or 'moved' if the workers are
--   no longer those given.

local workers = list('workers')
local listed = call('ZCARD', K.leases) == #workers
for _, worker in ipairs(workers) do
  listed = listed and call('ZSCORE', K.leases, worker)
end
if not listed then return note('moved', 1) end

local function problem(...) note('problem', string.format(...)) end

local held = 0
for i = #KEYS - #workers + 1, #KEYS do
  local fields = call('HGETALL', KEYS[i])
  for j = 1, #fields, 2 do
    if tonumber(fields[j]) then held = held + #fields[j + 1] / REF_LENGTH end
  end
end
local running = tonumber(meta.running or 0)
if held ~= running then problem('%d tasks count as running, and workers hold %d', running, held) end

local records, placed = call('HLEN', K.tasks), call('LLEN', K.ready) + held
for _, state in ipairs({ 'scheduled', 'retrying', 'waiting', 'dead' }) do
  placed = placed + call('ZCARD', K[state])
end
if records ~= placed then problem('%d tasks are stored, and the states hold %d', records, placed) end

for _, part in ipairs({ 'payloads', 'histories', 'marks', 'ids' }) do
  local entries = call('HLEN', K[part])
  if entries > records then problem('%d %s are stored for %d tasks', entries, part, records) end
end

for _, state in ipairs({ 'scheduled', 'retrying' }) do
  local first = score(call('ZRANGE', K[state], 0, 0, 'WITHSCORES')[2])
  if first and (not meta.due or first < tonumber(meta.due)) then
    problem('a %s task falls due before workers would look for it', state)
  end
end
