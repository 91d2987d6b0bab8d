-- Cancels that cannot finish at once. K.cancelled maps a ref to:
--   'ready'    The task has ended, but taking its ref out of the middle of the
--              list would hold Redis for long. meta.blanks counts these blanks.
--   'running'  Its worker is told, through the field cancel of its hash. The task
--              ends with whatever outcome comes, and keeps its keys until then.
-- meta.cancel is set while the hash has anything.

feature('cancel', function()
  local hooks = {}

  -- take removes refs from the hash, and returns those that were not in it, and
  -- those that were and have yet to end.
  local function take(refs)
    local others, live, taken = {}, {}, {}
    for i, was in ipairs(variadic('HMGET', K.cancelled, refs)) do
      local side = was and taken or others
      side[#side + 1] = refs[i]
      if was == 'ready' then add('blanks', -1) elseif was then live[#live + 1] = refs[i] end
    end
    if #taken > 0 then
      call('HDEL', K.cancelled, unpack(taken))
      if call('EXISTS', K.cancelled) == 0 then set('cancel', false) end
    end
    return others, live
  end

  -- trim drops the blanks at the head of the list, and says whether more may follow.
  function hooks.trim(limit)
    if tonumber(meta.blanks or 0) == 0 then return false end
    local refs, blanks = call('LRANGE', K.ready, 0, limit - 1), {}
    for i, was in ipairs(variadic('HMGET', K.cancelled, refs)) do
      if was ~= 'ready' then break end
      blanks[i] = refs[i]
    end
    if #blanks > 0 then call('LTRIM', K.ready, #blanks, -1) end
    add('head', #blanks)
    take(blanks)
    return #blanks == limit
  end

  -- intercept takes cancelled tasks out of an argument that lists outcomes, whose
  -- entries are width values long and end with the ref. It returns their refs.
  local function intercept(name, width)
    local entries, refs, kept, cancelled = list(name), {}, {}, {}
    for i = width, #entries, width do refs[#refs + 1] = entries[i] end
    local _, live = take(refs)
    if #live == 0 or name == 'done' then return live end
    for _, ref in ipairs(live) do cancelled[ref] = true end
    for i = 1, #entries do
      if not cancelled[entries[math.ceil(i / width) * width]] then kept[#kept + 1] = entries[i] end
    end
    args[name] = kept
    finish(live, 'cancelled')
    return live
  end

  -- A handler that succeeds all the same is done. No other outcome stands.
  function hooks.settle()
    local told, ended = call('HGET', K.own, 'cancel'), {}
    for name, width in pairs({ done = 1, dead = 1, lost = 1, back = 1, retrying = 2, scheduled = 2, waiting = 2 }) do
      for _, ref in ipairs(intercept(name, width)) do ended[ref] = true end
    end
    if not told then return end
    local left = {}
    for _, ref in ipairs(split(told, {})) do
      if not ended[ref] then left[#left + 1] = ref end
    end
    if #left > 0 then call('HSET', K.own, 'cancel', table.concat(left)) else call('HDEL', K.own, 'cancel') end
  end

  function hooks.screen(refs)
    local others, live = take(refs)
    finish(live, 'cancelled')
    return others
  end

  function hooks.report()
    local told = call('HGET', K.own, 'cancel')
    if told then note('cancel', told) end
  end

  return hooks
end)
