-- A queue's limits, which are fields of meta: rate, as <count>/<ms>; concurrency;
-- and per_key, which key.lua applies. meta.limit is set with either of the first two.
--
-- The rate is a sliding log. meta.handed counts the tasks handed out under it.
-- K.starts has a member for each thousandth of the window in which there were
-- any: the count before it, scored by the time of its last. So the log is small
-- at any rate, and a task leaves the window a little late, and never early.
-- meta.spent_until is when the rate last said that it would allow more.

feature('limit', function()
  local NAMES = { 'rate', 'concurrency', 'per_key' }
  local hooks = {}

  local function change(name, value)
    local old = meta[name]
    if (old or '') == value or value == '=' then return end
    set(name, value ~= '' and value)
    set('limit', (meta.rate or meta.concurrency) and 1)
    wakes.look = true
    if name == 'per_key' then feature_named('key').relimit(old) end
    if name == 'rate' then
      set('slice_end', false)
      set('spent_until', false)
    end
    if not meta.rate then call('DEL', K.starts) end
  end

  -- replace sets the limits to values, which has '' for none and '=' for no change.
  function hooks.replace(values)
    for i, name in ipairs(NAMES) do change(name, values[i]) end
  end

  -- declare takes in the argument 'limit': the limits that a worker declares, and
  -- when it started. Only one that differs from the last declaration is applied,
  -- so a restart undoes no operator's change, and an older worker no deploy.
  local function declare()
    local values = args.limit
    if not values or tonumber(values[#NAMES + 1]) < tonumber(meta.declared or 0) then return end
    for i, name in ipairs(NAMES) do
      if meta['declared_' .. name] ~= values[i] then
        set('declared_' .. name, values[i])
        set('declared', values[#NAMES + 1])
        change(name, values[i])
      end
    end
  end

  local function rate()
    local count, window = string.match(meta.rate, '(%d+)/(%d+)')
    return tonumber(count), tonumber(window)
  end

  local function free_slots()
    return meta.concurrency and tonumber(meta.concurrency) - tonumber(meta.running or 0) or math.huge
  end

  -- The call that frees a slot of a full queue wakes the workers that it turned away.
  function hooks.settle()
    if free_slots() <= 0 then wakes.ready = true end
  end

  function hooks.allow(want)
    declare()
    want = math.min(want, free_slots())
    if not meta.rate or want <= 0 then return want end
    local count, window = rate()
    call('ZREMRANGEBYSCORE', K.starts, '-inf', now - window - 1)
    local oldest = call('ZRANGE', K.starts, 0, 0, 'WITHSCORES')
    local left = count - (oldest[1] and tonumber(meta.handed) - tonumber(oldest[1]) or 0)
    if left <= 0 then
      set('spent_until', score(oldest[2]) + window + 1)
      note('due', meta.spent_until)
    end
    return math.min(want, left)
  end

  function hooks.screen(refs)
    if not meta.rate or #refs == 0 then return refs end
    if now >= tonumber(meta.slice_end or 0) then
      local _, window = rate()
      set('slice', string.format('%d', tonumber(meta.handed or 0)))
      set('slice_end', now + math.ceil(window / 1000))
    end
    call('ZADD', K.starts, 'GT', now, meta.slice)
    add('handed', #refs)
    return refs
  end

  function hooks.report()
    declare()
    if meta.limit then note('limited', 1) end
    if free_slots() <= 0 then wakes.ready = nil end
  end

  return hooks
end)
