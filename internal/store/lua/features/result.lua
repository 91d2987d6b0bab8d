-- Records of ended tasks, and the news of an end. A record is a key of its own
-- with a TTL, so it is freed even when no worker is left. Only a call that knows
-- the task beforehand can declare that key: a worker's exchange does, and a
-- cancel leaves the record to a letter (see result_keep.lua).

feature('result', function()
  return {
    -- The argument result has each record's key, value and life in ms.
    settle = function()
      local records = list('result')
      for i = 1, #records, 3 do call('SET', records[i], records[i + 1], 'PX', records[i + 2]) end
      announce(text('ended'))
    end,

    leave = function(ref, mark, how)
      if not mark.result or how == 'done' then return end
      if how == 'cancelled' then
        post('', 'result', ref .. string.format('%d ', now) .. (call('HGET', K.tasks, ref) or ''))
      end
      announce('t' .. (mark.id or ref))
    end,
  }
end)
