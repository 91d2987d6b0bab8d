-- Ids that callers give. K.ids maps each to its task's ref, from the enqueue
-- until the record is deleted, so a dead task keeps its id.

feature('id', function()
  return {
    refuse = function(ref, mark, how)
      if not mark.id or how == 'replay' then return end
      local owner = call('HGET', K.ids, mark.id) or call('HEXISTS', K.tasks, mark.id) == 1 and mark.id
      if owner then return 'id ' .. (state_of(owner) or 'ready or running') end
    end,

    enter = function(ref, mark, how)
      if mark.id and how ~= 'replay' then call('HSET', K.ids, mark.id, ref) end
    end,

    leave = function(ref, mark, how)
      if mark.id and how ~= 'dead' then call('HDEL', K.ids, mark.id) end
    end,
  }
end)
