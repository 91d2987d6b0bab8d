-- A worker's one call: it stores what has finished, renews the lease and claims
-- what comes next.
--
-- Keys: own is the worker's hash (see shared/lease.lua).
-- Arguments:
--   worker, lease, info   the incarnation, its lease in ms, and once, who it is
--   tasks, histories, payloads   records to rewrite, as ref and value
--   result, ended, flow   what handlers staged; see features/result.lua and flow.lua
--   done, dead, lost, back   refs, by outcome
--   retrying, scheduled   delay and ref
--   breaker, waiting, seen   see features/breaker.lua
--   settled               how many outcomes those are
--   kept, emptied         what is left of the claims that they came from
--   trial                 the suspect about to start, or '' once it is settled
--   want, holding         how many tasks to claim, and how many it still holds
--   renew                 set to list an idle worker again
--   leave                 set on a worker's last call
-- Items: the claim. Notes: 'due', the next due time; 'more', if the list may
--   have tasks left; 'first' and 'expiry' of the lease that ends soonest.
-- Invariant: each call is applied once and in order, or the worker is fenced.
--   So the worker knows exactly what it holds, and no ref needs checking.

local PROMOTE_LIMIT = 512

local function delay(state)
  local scored, refs = list(state), {}
  for i = 1, #scored, 2 do
    scored[i] = after(scored[i])
    refs[#refs + 1] = scored[i + 1]
  end
  postpone(state, scored)
  notify('stop', refs, state)
end

local function settle()
  variadic('HSET', K.payloads, list('payloads'))
  variadic('HSET', K.histories, list('histories'))
  variadic('HSET', K.tasks, list('tasks'))
  through('settle')
  delay('retrying')
  delay('scheduled')
  restore(list('back'))
  for _, how in ipairs({ 'done', 'dead', 'lost' }) do finish(list(how), how) end
  through('settled')
  tally('retried', #list('retrying') / 2)

  variadic('HSET', K.own, list('kept'))
  variadic('HDEL', K.own, list('emptied'))
  add('running', -number('settled'))
  catch_up()
end

local function claim(want)
  want = want > 0 and through('allow', want) or 0
  if want <= 0 then return {} end
  local popped = call('LPOP', K.ready, want) or {}
  add('head', #popped)
  if #popped == want then note('more', 1) else wakes.ready = nil end
  for i = #popped, 1, -1 do
    -- What was pushed by hand is no ref, and would garble the claim.
    if #popped[i] ~= REF_LENGTH then table.remove(popped, i) end
  end
  local refs = through('screen', popped)
  add('running', #refs)
  return refs
end

local function report()
  if meta.due then note('due', tonumber(meta.due)) end
  if meta.outbox then note('outbox', 1) end
  if meta.replayed then note('replayed', tonumber(meta.replayed)) end
  local first = call('ZRANGE', K.leases, 0, 0, 'WITHSCORES')
  if first[1] and first[1] ~= text('worker') then
    note('first', first[1])
    note('expiry', score(first[2]))
  end
  through('report')
end

local status = standing()
if status == 'stale' then return end
if status == 'repeat' then
  note('more', 1)
  report()
  return repeated_claim()
end

drain()
if args.settled then settle() end
if args.leave then
  retire(K.own, text('worker'))
  call('HSET', K.own, 'left', seq)
  if meta.outbox then note('outbox', 1) end
  return claim_of({}, '')
end
if args.info then call('HSET', K.own, 'info', text('info')) end
if args.trial then call('HSET', K.own, 'trial', text('trial')) end

promote(PROMOTE_LIMIT)
through('tick')
local refs = claim(number('want'))

-- A worker that holds nothing calls about once a lease, and is listed for four.
local busy = #refs > 0 or number('holding') > 0
if busy or args.renew then
  call('ZADD', K.leases, now + number('lease') * (busy and 1 or 4), text('worker'))
end
local joined = hold(refs)
report()
return claim_of(refs, joined)
