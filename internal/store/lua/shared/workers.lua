-- Reads every worker's claims at one instant, for a script that an operator runs.
-- Its cost grows with the number of running tasks.
--
-- Keys: after the queue's, the hash of each worker in the argument workers.

-- each_claim calls visit with each worker's key and each of its claims. If the
-- workers are no longer those given, it adds the note 'moved' and returns false.
local function each_claim(visit)
  local workers = list('workers')
  local listed = call('ZCARD', K.leases) == #workers
  for _, worker in ipairs(workers) do
    listed = listed and call('ZSCORE', K.leases, worker)
  end
  if not listed then
    note('moved', 1)
    return false
  end
  for i = #KEYS - #workers + 1, #KEYS do
    local fields = call('HGETALL', KEYS[i])
    for j = 1, #fields, 2 do
      if tonumber(fields[j]) then visit(KEYS[i], fields[j + 1]) end
    end
  end
  return true
end
