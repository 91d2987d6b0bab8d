-- A worker's hold on a queue. K.own is the hash of one incarnation of it:
--   seq      the number of its last call, or -1 once it is fenced
--   left     the number of the call with which it left, if it has
--   info     who it is, as JSON
--   trial    the suspect task that it runs, if any
--   cancel   the refs that it holds and should cancel, joined
--   <seq>    the refs that it still holds of that call's claim, joined
-- K.leases scores each incarnation by the time its lease ends; 0 is revoked.

-- standing tells what to do with the call: it is 'next', a 'repeat' whose
-- answer was lost, or 'stale'. A gap in the numbers means that Redis has lost
-- writes, so the worker holds other tasks than Redis thinks: stale as well.
local function standing()
  local last, this = tonumber(call('HGET', K.own, 'seq') or 0), tonumber(seq)
  if last >= 0 and this == last + 1 then return 'next' end
  if last < 0 then last = tonumber(call('HGET', K.own, 'left') or -1) end
  if this == last then return 'repeat' end
  note('stale', 1)
  return 'stale'
end

-- hold records the call as done and refs as its claim.
local function hold(refs)
  local joined = table.concat(refs)
  if #refs > 0 then
    call('HSET', K.own, 'seq', seq, seq, joined)
  else
    call('HSET', K.own, 'seq', seq)
  end
  return joined
end

-- claim_of returns a claim as the reply's items: each record, then the refs.
local function claim_of(refs, joined)
  local items = variadic('HMGET', K.tasks, refs)
  items[#refs + 1] = joined
  return items
end

local function repeated_claim()
  local joined = call('HGET', K.own, seq) or ''
  return claim_of(split(joined, {}), joined)
end

-- retire removes an incarnation that holds nothing. Its fence stays for as long
-- as a late call could still arrive.
local function retire(key, worker)
  call('DEL', key)
  call('HSET', key, 'seq', -1)
  call('PEXPIRE', key, RECEIPT_MS)
  call('ZREM', K.leases, worker)
end
