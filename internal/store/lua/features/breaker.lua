-- Circuit breakers. Only workers know a task's kind, so they report how tries
-- ended and park the tasks of a breaker that is not closed. This file keeps the
-- state that they share, and lets parked tasks go again.
--
--   closed   counts failures in a row, and is forgotten after a quiet window
--   open     waits out the cooldown
--   probing  lets a few tasks through: a success ramps, and a failure opens
--   ramping  lets the oldest tasks through in doubling batches, then closes
--
-- Keys: breakers holds each one's JSON (see Breaker in breaker.go) by name,
--   breaker_steps scores the names by their next step, and breaker_changes by
--   their last change. parked scores a task by its breaker's id, negated while
--   the task is out as a probe.
-- Meta: breaker, the time of the next step; breaker_change, the last change.
-- Arguments: breaker, a JSON report for each; waiting, the tasks to park, as the
--   place of a report and a ref; seen, the last change that the worker knows, if
--   it has any breaker.
-- Notes: 'turn', each breaker that this call moved to another state; 'change',
--   each that changed after seen, and the new 'seen'; 'due', the next step.
-- Invariant: a parked task is waiting, and its breaker has a step to come.

feature('breaker', function()
  local CHANGES_LIMIT, STEPS_LIMIT = 256, 64
  -- A ramp releases 2, 4 and so on up to BATCH tasks.
  local BATCH, RAMP_STEPS = 512, 9

  local announced = tonumber(meta.breaker or math.huge)
  local unsaved, kept, turns = {}, {}, {}

  -- read returns the named breakers, with false for one that is gone or damaged.
  local function read(names)
    local found = {}
    for i, stored in ipairs(variadic('HMGET', K.breakers, names)) do
      local ok, b = pcall(cjson.decode, stored or '')
      found[i] = ok and type(b) == 'table' and b.id and b
    end
    return found
  end

  local function next_change()
    add('breaker_change', 1)
    return meta.breaker_change
  end

  -- keep has a breaker saved. Its next step is at the end of its state.
  local function keep(b)
    if not kept[b] then unsaved[#unsaved + 1] = b end
    kept[b] = true
  end

  -- hurry brings a breaker's next step forward to now.
  local function hurry(b)
    b.hurried = now
    keep(b)
  end

  local function save()
    local fields, by_step, by_change = {}, {}, {}
    for i, b in ipairs(unsaved) do
      fields[2 * i - 1] = b.name
      fields[2 * i] = cjson.encode(b)
      by_step[2 * i - 1] = b.hurried or b.ends
      by_step[2 * i] = b.name
      by_change[2 * i - 1] = next_change()
      by_change[2 * i] = b.name
    end
    variadic('HSET', K.breakers, fields)
    variadic('ZADD', K.breaker_changes, by_change)
    variadic('ZADD', K.breaker_steps, by_step)
    unsaved, kept = {}, {}

    local first = score(call('ZRANGE', K.breaker_steps, 0, 0, 'WITHSCORES')[2])
    set('breaker', first)
    if first and first < announced then wakes.look = true end
    -- The worker must hear of its turns even if this reply is lost.
    if #turns > 0 then call('HSET', K.own, 'turns', cjson.encode({ seq = seq, turns = turns })) end
  end

  local function turn(b, state, lasts)
    b.state, b.since, b.ends, b.idle = state, now, now + lasts, nil
    turns[#turns + 1] = cjson.encode(b)
    note('turn', turns[#turns])
    keep(b)
  end

  local function open(b)
    b.opened, b.rounds = b.opened or now, (b.rounds or 0) + 1
    local cooldown = math.min(b.wait or b.cooldown * 2 ^ math.min(b.rounds - 1, 40), b.max_cooldown)
    b.failures, b.wait, b.batch, b.upto = 0, nil, nil, nil
    turn(b, 'open', cooldown + 1)
  end

  local function close(b)
    turn(b, 'closed', b.window)
    b.opened, b.rounds, b.batch, b.upto, b.error = nil, nil, nil, nil, nil
  end

  local function ramp(b)
    call('ZREMRANGEBYSCORE', K.parked, -b.id, -b.id)
    b.probes, b.wait, b.batch = nil, nil, 2
    turn(b, 'ramping', 0)
  end

  -- end_probe reports whether ref was one of the breaker's probes.
  local function end_probe(b, ref)
    for i, probe in ipairs(b.probes or {}) do
      if probe == ref then
        table.remove(b.probes, i)
        if #b.probes == 0 then b.probes = nil end
        call('ZREM', K.parked, ref)
        keep(b)
        return true
      end
    end
  end

  local function counts(b) return b.state == 'closed' or b.state == 'ramping' end

  -- judge applies a worker's report. Its tries are in order, f for a failure and
  -- s for a success.
  local function judge(b, report)
    if report.wait then b.wait = math.max(b.wait or 0, report.wait) end
    for _, probe in ipairs(report.probes or {}) do
      if end_probe(b, probe.ref) then
        if probe.try == 's' then
          ramp(b)
        elseif probe.try == 'f' and b.state == 'probing' then
          b.error = report.error
          open(b)
        elseif b.state == 'probing' then
          hurry(b)
        end
      end
    end

    local tries = report.tries or ''
    for i = 1, #tries do
      if not counts(b) then break end
      if string.sub(tries, i, i) == 's' then
        b.failures = 0
      else
        b.failures = b.failures + 1
        if b.state == 'closed' then b.ends = now + b.window end
      end
      keep(b)
      if b.failures >= b.threshold then
        b.error = report.error
        open(b)
      end
    end

    if b.state == 'open' and b.wait then
      b.ends = math.max(b.ends, after(math.min(b.wait, b.max_cooldown)))
      keep(b)
    end
    if b.failures == 0 then b.wait = nil end
  end

  local function settled()
    if not args.breaker then return end
    local reports, names = {}, {}
    for i, report in ipairs(args.breaker) do
      reports[i] = cjson.decode(report)
      names[i] = reports[i].name
    end
    local breakers = read(names)
    for i, report in ipairs(reports) do
      local b = breakers[i] or { name = report.name, id = next_change(), state = 'closed', failures = 0 }
      for setting, value in pairs(report.settings) do b[setting] = value end
      if not b.ends then
        b.ends = now + b.window
        keep(b)
      end
      breakers[i] = b
      judge(b, report)
    end

    local scored, refs = list('waiting'), {}
    for i = 1, #scored, 2 do
      local b = breakers[tonumber(scored[i])]
      refs[#refs + 1] = scored[i + 1]
      end_probe(b, scored[i + 1])
      -- A worker that parks under a closed breaker is behind, and this tells it.
      if b.state == 'closed' or (b.state == 'probing' and #(b.probes or {}) < b.max_probes) then hurry(b) end
      scored[i] = b.id
    end
    variadic('ZADD', K.parked, scored)
    stamp(K.waiting, refs)
    notify('stop', refs, 'waiting')
    if #unsaved > 0 then save() end
  end

  -- These are the tasks that this call lets go, to the head and the tail of the
  -- ready list. Probes and ramps must not wait behind a backlog.
  local to_head, to_tail = {}, {}

  local function unpark(b, limit, into)
    local refs = call('ZRANGEBYSCORE', K.parked, b.id, b.id, 'LIMIT', 0, limit)
    variadic('ZREM', K.parked, refs)
    for _, ref in ipairs(refs) do into[#into + 1] = ref end
    return refs
  end

  -- probes_out returns the probes that may still report, or nothing if one has
  -- ended unreported: then a worker with no such breaker ran it.
  local function probes_out(b)
    local out = {}
    for _, ref in ipairs(b.probes or {}) do
      if call('ZSCORE', K.parked, ref) then -- it was not cancelled
        if call('HEXISTS', K.tasks, ref) == 0 or (state_of(ref) or 'waiting') ~= 'waiting' then return end
        out[#out + 1] = ref
      end
    end
    return out
  end

  -- add_probes takes the newest tasks in one round and any others in the next, so
  -- that tasks which always fail cannot keep the breaker open.
  local function add_probes(b, out)
    local parked = call('ZCOUNT', K.parked, b.id, b.id)
    local n = math.min(b.max_probes - #out, parked)
    if n <= 0 then return end
    local first = call('ZCOUNT', K.parked, '-inf', b.id - 1) + (b.rounds % 2 == 1 and parked - n or now % (parked - n + 1))
    for _, ref in ipairs(call('ZRANGE', K.parked, first, first + n - 1)) do
      call('ZADD', K.parked, -b.id, ref)
      out[#out + 1] = ref
      to_head[#to_head + 1] = ref
    end
  end

  -- Each step takes a breaker on from its state. It returns true to forget it.
  local step = {}

  function step.closed(b)
    if #unpark(b, BATCH, to_tail) == BATCH then return hurry(b) end
    if b.ends <= now then return true end
  end

  function step.open(b)
    if b.ends > now then return end
    turn(b, 'probing', b.cooldown)
    step.probing(b)
  end

  function step.probing(b)
    local out = probes_out(b)
    if not out then return ramp(b) end
    add_probes(b, out)
    b.probes = #out > 0 and out or nil
    if b.probes then
      b.ends, b.idle = now + b.cooldown, nil
    elseif not b.idle then
      b.ends, b.idle = now + b.window, true
    elseif b.ends <= now then
      close(b)
    end
  end

  function step.ramping(b)
    if b.ends > now then return end
    local refs = b.batch <= BATCH and unpark(b, b.batch, to_head) or {}
    if #refs == 0 then
      close(b)
      return hurry(b)
    end
    b.upto, b.batch, b.ends = refs[#refs], 2 * b.batch, now + math.ceil(b.ramp / RAMP_STEPS)
  end

  local ticked = false

  local function tick()
    ticked = true
    if not meta.breaker or tonumber(meta.breaker) > now then return end
    local names, gone = call('ZRANGEBYSCORE', K.breaker_steps, '-inf', now, 'LIMIT', 0, STEPS_LIMIT), {}
    for i, b in ipairs(read(names)) do
      if #to_head + #to_tail >= BATCH then break end
      if b then b.hurried = nil end
      if not b or step[b.state](b) then gone[#gone + 1] = names[i] else keep(b) end
    end
    variadic('HDEL', K.breakers, gone)
    variadic('ZREM', K.breaker_steps, gone)
    variadic('ZREM', K.breaker_changes, gone)
    save()
    variadic('ZREM', K.waiting, to_head)
    prepend(pass('gate', to_head))
    resume(to_tail)
  end

  local page

  -- news returns a page of the changes that the worker has not seen, as name and
  -- number, and whether more may follow.
  local function news()
    if not args.seen or number('seen') >= tonumber(meta.breaker_change or 0) then return end
    page = page or call('ZRANGEBYSCORE', K.breaker_changes, number('seen') + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, CHANGES_LIMIT)
    return page, #page == 2 * CHANGES_LIMIT
  end

  -- A worker that is behind could run the tasks of an open breaker.
  local function allow(want)
    local _, behind = news()
    if not behind then return want end
    note('more', 1)
    return 0
  end

  local function report()
    if meta.breaker then note('due', tonumber(meta.breaker)) end
    if not ticked then -- the call is a repeat
      local last = cjson.decode(call('HGET', K.own, 'turns') or '{}')
      for _, b in ipairs(last.seq == seq and last.turns or {}) do note('turn', b) end
    end
    local changes, behind = news()
    if not changes then return end
    local names = {}
    for i = 1, #changes / 2 do names[i] = changes[2 * i - 1] end
    for _, stored in ipairs(variadic('HMGET', K.breakers, names)) do note('change', stored or '') end
    note('seen', behind and score(changes[#changes]) or tonumber(meta.breaker_change))
  end

  local function cancelled(refs)
    variadic('ZREM', K.parked, refs)
    return refs
  end

  return { settled = settled, tick = tick, allow = allow, report = report, cancelled = cancelled }
end)
