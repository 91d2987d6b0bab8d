-- Unique keys. K.unique maps each that is taken to a time, a space and its task's
-- id. The time is 0 while the task is live, and after a success it is when the
-- key comes free.
--
-- K.kept scores keys of the second sort by that time, and meta.unique is the
-- earliest. Workers sweep them, and an enqueue does not wait for the sweep.

feature('unique', function()
  local SWEEP = 512
  local hooks = {}
  local keep = buffered('ZADD', K.kept)
  local owners = cached(K.unique, function(_, mark, fields) fields[#fields + 1] = mark.unique end)

  local function expired(owner)
    local ends = tonumber(string.match(owner, '^%d+') or 0)
    return ends > 0 and ends <= now
  end

  function hooks.refuse(_, mark, how)
    local owner = mark.unique and how ~= 'import' and owners.get(mark.unique)
    if owner and not expired(owner) then return 'unique ' .. owner end
  end

  function hooks.enter(ref, mark, how)
    if mark.unique and how ~= 'import' then owners.put(mark.unique, '0 ' .. (mark.id or ref)) end
  end

  function hooks.leave(ref, mark, how)
    -- A dead task gave its key up, and a twin may have it now.
    if not mark.unique or how == 'purged' or how == 'moved' then return end
    if how ~= 'done' or not mark.keep then return owners.put(mark.unique, false) end
    local ends = string.format('%d', after(mark.keep))
    owners.put(mark.unique, ends .. ' ' .. (mark.id or ref))
    keep(mark.unique, ends)
    if not meta.unique or tonumber(ends) < tonumber(meta.unique) then set('unique', ends) end
  end

  function hooks.allow(want)
    if tonumber(meta.unique) > now then return want end
    local keys = call('ZRANGEBYSCORE', K.kept, '-inf', now, 'LIMIT', 0, SWEEP)
    owners.load(keys)
    for _, key in ipairs(keys) do
      if expired(owners.get(key) or '') then owners.put(key, false) end
    end
    if #keys > 0 then call('ZREMRANGEBYRANK', K.kept, 0, #keys - 1) end
    set('unique', score(call('ZRANGE', K.kept, 0, 0, 'WITHSCORES')[2]))
    if #keys == SWEEP then note('more', 1) end
    return want
  end

  return hooks
end)
