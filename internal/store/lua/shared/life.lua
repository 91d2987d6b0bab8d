-- The life of a task. Tasks come in through admit and go out through finish,
-- and in between each is in exactly one of: the ready list, a worker's claims,
-- and the sorted sets scheduled, retrying, waiting and dead.
--
-- Every function takes a batch and issues a constant number of commands, but
-- for the hooks of marked tasks.

-- stamp adds refs to a sorted set, scored by the present time.
local function stamp(key, refs)
  local at, scored = string.format('%d', now), {}
  for i = 1, #refs do
    scored[2 * i - 1] = at
    scored[2 * i] = refs[i]
  end
  variadic('ZADD', key, scored)
end

-- enlist puts tasks at the tail of the ready list, past any gate.
local function enlist(refs)
  if #refs > 0 and call('RPUSH', K.ready, unpack(refs)) == #refs then wakes.ready = true end
end

-- prepend puts tasks at the head of the ready list, in order. meta.head
-- counts the places taken off the head, so that a reader can page through the
-- list while it moves.
local function prepend(refs)
  if #refs == 0 then return end
  local reversed = {}
  for i = 1, #refs do reversed[i] = refs[#refs + 1 - i] end
  if call('LPUSH', K.ready, unpack(reversed)) == #refs then wakes.ready = true end
  add('head', -#refs)
end

-- restore hands running tasks back, to be the next to start.
local function restore(refs)
  notify('stop', refs, 'ready')
  prepend(refs)
end

-- pass returns the tasks that a hook lets through. The rest wait.
local function pass(hook, refs)
  local free, held = sift(refs, function(ref) return run(hook, ref) end)
  stamp(K.waiting, held)
  return free
end

-- release makes tasks ready, or waiting where a gate holds them.
local function release(refs)
  enlist(pass('gate', refs))
end

-- resume releases waiting tasks. They meet every gate again.
local function resume(refs)
  variadic('ZREM', K.waiting, refs)
  release(refs)
end

-- after is the due time for a delay. now is rounded down, so one more
-- millisecond keeps a task from starting early.
local function after(delay)
  return now + 1 + tonumber(delay)
end

-- alarm makes workers call in at the given time. meta.due is never later than
-- the earliest due task, so it is written before the task is.
local function alarm(due)
  if meta.due and tonumber(meta.due) <= due then return end
  call('HSET', K.meta, 'due', due)
  set('due', due)
  wakes.look = true
end

-- postpone adds tasks, given as due time and ref, to scheduled or retrying.
local function postpone(state, scored)
  if #scored == 0 then return end
  local earliest = scored[1]
  for i = 3, #scored, 2 do earliest = math.min(earliest, scored[i]) end
  alarm(earliest)
  call('ZADD', K[state], unpack(scored))
end

-- promote releases a batch of the tasks that have fallen due.
local function promote(limit)
  if not meta.due or tonumber(meta.due) > now then return end
  local keys = { K.retrying, K.scheduled }
  for _, key in ipairs(keys) do
    local refs = call('ZRANGEBYSCORE', key, '-inf', now, 'LIMIT', 0, limit)
    if #refs > 0 then
      release(refs)
      call('ZREMRANGEBYRANK', key, 0, #refs - 1)
    end
  end
  local due = false
  for _, key in ipairs(keys) do
    local first = score(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
    if first and (not due or first < due) then due = first end
  end
  set('due', due)
end

-- enter returns the tasks that no feature refuses, and then those refused,
-- each of which gets a note 'refused' with its ref and the reason.
local function enter(refs, how)
  return sift(refs, function(ref)
    local reason = run('refuse', ref, how)
    if reason then note('refused', ref .. ' ' .. reason) else run('enter', ref, how) end
    return reason
  end)
end

-- without returns a list of refs and values, less those whose ref is in skip.
local function without(fields, skip)
  if not next(skip) then return fields end
  local kept = {}
  for i = 1, #fields, 2 do
    if not skip[fields[i]] then
      kept[#kept + 1] = fields[i]
      kept[#kept + 1] = fields[i + 1]
    end
  end
  return kept
end

-- admit stores the tasks in the arguments (see args.tasks), and returns the refs
-- of those that entered. They are in no state yet.
local function admit(how)
  local records, given, refs = list('tasks'), list('marks'), {}
  for i = 1, #records / 2 do refs[i] = records[2 * i - 1] end
  for i = 1, #given, 2 do marks[given[i]] = cjson.decode(given[i + 1]) end

  local entered, refused = enter(refs, how)
  local skip = {}
  for _, ref in ipairs(refused) do skip[ref] = true end
  for _, hash in ipairs({ 'tasks', 'payloads', 'histories', 'marks' }) do
    local fields = args[hash]
    if fields then variadic('HSET', K[hash], without(fields, skip)) end
  end
  return entered
end

-- place releases admitted tasks, or schedules those that the argument later
-- lists, each as ref, delay and time.
local function place(refs)
  local later = args.later
  if not later then return release(refs) end
  local due, free, scored = {}, {}, {}
  for i = 1, #later, 3 do
    due[later[i]] = later[i + 1] ~= '0' and after(later[i + 1]) or tonumber(later[i + 2])
  end
  for _, ref in ipairs(refs) do
    if due[ref] and due[ref] > now then
      scored[#scored + 1] = due[ref]
      scored[#scored + 1] = ref
    else
      free[#free + 1] = ref
    end
  end
  postpone('scheduled', scored)
  release(free)
end

-- finish ends tasks that the caller has taken out of their state. Dead ones
-- keep their records; see the leave hook for the other values of how.
local function finish(refs, how)
  if #refs == 0 then return end
  notify('leave', refs, how)
  if how == 'cancelled' then
    add('cancels', #refs)
    through('cancelled', refs)
  end
  if how == 'dead' then
    stamp(K.dead, refs)
    return tally('died', #refs)
  end
  call('HDEL', K.tasks, unpack(refs))
  variadic('HDEL', K.marks, marked(refs))
  if call('EXISTS', K.payloads, K.histories) > 0 then
    call('HDEL', K.payloads, unpack(refs))
    call('HDEL', K.histories, unpack(refs))
  end
  if how == 'done' then tally('done', #refs) end
end
