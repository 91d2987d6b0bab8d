-- Hooks are called a task at a time, and commands are cheap only by the batch.
-- A feature that reads and writes through these pays for a few in each call.

-- in_chunks is variadic for lists of any length. An even size keeps pairs whole.
local function in_chunks(command, key, values)
  for first = 1, #values, 2000 do
    call(command, key, unpack(values, first, math.min(first + 1999, #values)))
  end
end

-- buffered returns put(name, value), which writes to a hash, or with ZADD as the
-- command to a sorted set, once the script catches up; false deletes. It also
-- returns a function that writes at once.
local function buffered(command, key)
  local values, names = {}, {}
  local function save()
    local kept, gone = {}, {}
    for i = 1, #names do
      local name = names[i]
      local value, n = values[name], #kept
      if not value then
        gone[#gone + 1] = name
      elseif command == 'ZADD' then
        kept[n + 1] = value
        kept[n + 2] = name
      else
        kept[n + 1] = name
        kept[n + 2] = value
      end
    end
    values = {}
    names = {}
    in_chunks(command, key, kept)
    in_chunks(command == 'ZADD' and 'ZREM' or 'HDEL', key, gone)
  end
  local function put(name, value)
    if values[name] == nil then
      names[#names + 1] = name
      if #names == 1 then defer(save) end
    end
    values[name] = value or false
  end
  return put, save
end

-- cached returns a view of a hash, in which a missing field is false. When get
-- has to ask Redis, it also reads what the rest of the batch is about to need:
-- the fields that foresee(ref, mark, fields) appends for each task.
local function cached(key, foresee)
  local hash, values, foreseen, write = {}, {}, nil, buffered('HSET', key)

  function hash.load(fields)
    local unread = {}
    for i = 1, #fields do
      if values[fields[i]] == nil then
        values[fields[i]] = false
        unread[#unread + 1] = fields[i]
      end
    end
    local read = variadic('HMGET', key, unread)
    for i = 1, #unread do values[unread[i]] = read[i] or false end
  end

  function hash.get(field)
    if values[field] == nil then
      local fields = { field }
      if foreseen ~= batch then
        foreseen = batch
        for i = 1, #batch do foresee(batch[i], marks[batch[i]], fields) end
      end
      hash.load(fields)
    end
    return values[field]
  end

  function hash.put(field, value)
    values[field] = value or false
    write(field, value)
  end

  return hash
end
