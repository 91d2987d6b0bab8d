-- Records of ended tasks, and the news of an end. A record is a key of its own
-- with a TTL, so it is freed even when no worker is left. Only a call that knows
-- the task beforehand can declare that key: a worker's exchange does, and a
-- cancel leaves the record to a letter (see result_keep.lua).
--
-- A task that takes an id deletes the record under it. While a letter carries one,
-- K.inbox maps a newline and the id to its task's ref, and deleting that voids it.

feature('result', function()
  local takers = {}

  local function forget()
    local keys, awaited = {}, {}
    for _, mark in ipairs(takers) do
      -- The tasks of a refused flow are over in the call in which they enter.
      if not mark.over then
        keys[#keys + 1] = string.sub(K.meta, 1, -5) .. 'result:' .. mark.id
        awaited[#awaited + 1] = '\n' .. mark.id
      end
    end
    takers = {}
    if #keys > 0 then call('UNLINK', unpack(keys)) end
    if meta.outbox then variadic('HDEL', K.inbox, awaited) end
  end

  return {
    -- The call declares these keys; see Queue.entering.
    enter = function(_, mark, how)
      if not mark.id or how == 'replay' then return end
      takers[#takers + 1] = mark
      if #takers == 1 then defer(forget) end
    end,

    -- The argument result has each record's key, value and life in ms.
    settle = function()
      local records = list('result')
      for i = 1, #records, 3 do call('SET', records[i], records[i + 1], 'PX', records[i + 2]) end
      announce(text('ended'))
    end,

    leave = function(ref, mark, how)
      if not mark.result or how == 'done' then return end
      if how == 'cancelled' then
        call('HSET', K.inbox, '\n' .. (mark.id or ref), ref)
        post('', 'result', ref .. string.format('%d ', now) .. (call('HGET', K.tasks, ref) or ''))
      end
      announce('t' .. (mark.id or ref))
    end,
  }
end)
