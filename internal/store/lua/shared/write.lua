-- What every script that writes shares: counters, wake-ups, and the guard that
-- makes a call safe to arrive twice.
--
-- Every write has the arguments seq, its number among its sender's calls, and
-- deadline, after which it is refused. A receipt outlives every deadline, so
-- no copy of a call can arrive once the proof that it ran is gone.

local RECEIPT_MS = '120000'

local changed = {}

-- set changes a field of meta when the script ends; false deletes it.
local function set(field, value)
  meta[field] = value or nil
  changed[field] = true
end

local function add(field, n)
  if n ~= 0 then set(field, tonumber(meta[field] or 0) + n) end
end

-- tally adds to the total named done, retried or died. The first tally in a
-- minute saves the totals so far, which gives charts a day of samples.
local function tally(total, n)
  if n == 0 then return end
  local minute = math.floor(now / 60000)
  if tonumber(meta.minute or 0) < minute then
    call('RPUSH', K.samples, table.concat({ minute, meta.done or 0, meta.retried or 0, meta.died or 0 }, ' '))
    call('LTRIM', K.samples, -1441, -1)
    set('minute', minute)
  end
  add(total, n)
end

-- drain lets the rest of the script write to a full Redis, which checks memory
-- only at a script's first write and never for a delete. Scripts that bring in
-- new tasks must not call it, nor start with any other delete.
local function drain()
  call('HDEL', K.meta, '')
end

-- wakes holds what to tell the queue's workers when the script ends: 'ready'
-- (the list has tasks again) reaches those with a free slot, and 'look' makes
-- every one call in.
local wakes = {}

local deferred = {}

-- defer puts work off until the script catches up, so that it is done once for a
-- whole batch of tasks. Every script catches up before it ends.
local function defer(work)
  deferred[#deferred + 1] = work
end

local function catch_up()
  while #deferred > 0 do table.remove(deferred, 1)() end
end

local function save_meta()
  local fields, gone = {}, {}
  for field in pairs(changed) do
    if meta[field] then
      fields[#fields + 1] = field
      fields[#fields + 1] = meta[field]
    else
      gone[#gone + 1] = field
    end
  end
  variadic('HSET', K.meta, fields)
  variadic('HDEL', K.meta, gone)
end

local function commit()
  catch_up()
  if next(changed) then save_meta() end
  local message = wakes.look and 'look' or wakes.ready and 'ready'
  if message then
    -- A user without channels may not publish, and the write still stands.
    redis.pcall('PUBLISH', string.sub(K.meta, 1, -5) .. 'wake', message)
  end
end

-- writing runs a script that guards against repeats by itself.
local function writing(main)
  if meta.format ~= FORMAT then
    note('format', meta.format or '')
    return reply()
  end
  if now > number('deadline') then
    note('late', 1)
    return reply()
  end
  local items = main()
  commit()
  return reply(items)
end

-- receipted runs a script at most once for each seq. K.own is the sender's
-- receipt: a repeat gets the stored answer, and an older call does nothing.
local function receipted(main)
  return writing(function()
    local seq = number('seq')
    local receipt = call('GET', K.own) or '0 '
    local space = string.find(receipt, ' ', 1, true)
    local last = tonumber(string.sub(receipt, 1, space - 1))
    if seq < last then return end

    if seq == last then
      -- WAIT vouches only for a connection that has written.
      call('PEXPIRE', K.own, RECEIPT_MS)
      if space == #receipt then return end
      local answer = cjson.decode(string.sub(receipt, space + 1))
      notes = answer[2]
      return answer[1]
    end

    local items = main()
    local answer = (items or #notes > 0) and cjson.encode({ items or {}, notes }) or ''
    call('SET', K.own, text('seq') .. ' ' .. answer, 'PX', RECEIPT_MS)
    return items
  end)
end
