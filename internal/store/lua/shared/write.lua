-- What scripts that write share: counters, and work put off until the end.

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

local deferred = {}

-- defer puts work off until the script catches up, so that it is done once for a
-- whole batch of tasks. Every script catches up before it ends.
local function defer(work)
  deferred[#deferred + 1] = work
end

local function catch_up()
  while #deferred > 0 do table.remove(deferred, 1)() end
end
