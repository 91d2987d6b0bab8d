-- Revokes a lapsed lease and moves a batch of its tasks into the caller's
-- claims. The caller then counts the crash and settles them like any others.
--
-- Keys: own is the caller's hash, and other the lapsed worker's.
-- Arguments: worker and lease, the caller's; lapsed, the other worker; expiry,
--   the end of its lease as the caller saw it twice; want, the size of a batch.
-- Items: the claim. Notes: 'blamed', the suspect that the other was running.
-- Invariant: a lease that was renewed since is left alone, and a worker is
--   fenced before it loses a task.

local status = standing()
if status == 'stale' then return end

if status == 'next' then
  drain()
  local lapsed, refs, taken = text('lapsed'), {}, {}
  local expiry = score(call('ZSCORE', K.leases, lapsed))
  local emptied = false
  if expiry == 0 or expiry == number('expiry') then
    call('HSET', K.other, 'seq', -1)
    call('HDEL', K.other, 'info')
    call('ZADD', K.leases, 0, lapsed)
    call('HSET', K.own, 'blamed', call('HGET', K.other, 'trial') or '')

    local fields = call('HRANDFIELD', K.other, 128)
    table.sort(fields, function(a, b) return (tonumber(a) or 0) < (tonumber(b) or 0) end)
    emptied = #fields < 128
    for _, field in ipairs(fields) do
      if #refs >= number('want') then
        emptied = false
      elseif tonumber(field) then
        split(call('HGET', K.other, field), refs)
        taken[#taken + 1] = field
      end
    end
  end

  call('ZADD', K.leases, now + number('lease'), text('worker'))
  hold(refs)
  variadic('HDEL', K.other, taken)
  if emptied then retire(K.other, lapsed) end
end

note('blamed', call('HGET', K.own, 'blamed') or '')
return repeated_claim()
