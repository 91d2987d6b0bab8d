-- What every script starts with: its arguments, the clock, the queue's meta
-- hash and the shape of the reply. K, the table of keys, comes from keys.go.
--
-- A write's first arguments are seq, its number among its sender's calls, and
-- deadline, after which it is refused; a read has 0 for both. The rest are named
-- lists: name, count, values. A reply is flat: the script's items, its notes as
-- name and value, the number of notes, the time.

local REF_LENGTH = 22
local RECEIPT_MS = '120000'

local call = redis.call

local seq, deadline, args = ARGV[1], ARGV[2], {}
do
  local i = 3
  while i <= #ARGV do
    local last = i + 1 + tonumber(ARGV[i + 1])
    args[ARGV[i]] = { unpack(ARGV, i + 2, last) }
    i = last + 1
  end
end

local function list(name) return args[name] or {} end
local function text(name) return args[name] and args[name][1] end
local function number(name) return args[name] and tonumber(args[name][1]) end

local time = call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

-- meta holds the queue's format version, counters and settings.
local meta = {}
do
  local flat = call('HGETALL', K.meta)
  for i = 1, #flat, 2 do meta[flat[i]] = flat[i + 1] end
end

-- variadic runs a command on a list of values, which may be empty.
local function variadic(command, key, values)
  if #values > 0 then return call(command, key, unpack(values)) end
  return {}
end

-- score reads a sorted set's score. The embedded server writes a round one as
-- 2e+12 and then cannot read that.
local function score(value)
  return value and (tonumber(value) or tonumber((string.gsub(value, 'e', '.0e'))))
end

-- split appends to refs those that are joined in one string.
local function split(joined, refs)
  for i = 1, #joined, REF_LENGTH do refs[#refs + 1] = string.sub(joined, i, i + REF_LENGTH - 1) end
  return refs
end

-- state_of names the sorted set that holds a task. A ready or running task is
-- in none.
local function state_of(ref)
  for _, state in ipairs({ 'dead', 'scheduled', 'retrying', 'waiting' }) do
    if call('ZSCORE', K[state], ref) then return state end
  end
end

local notes = {}

local function note(name, value)
  notes[#notes + 1] = name
  notes[#notes + 1] = value
end

local function reply(items)
  if not items and #notes == 0 then return { 0, now } end
  items = items or {}
  local n = #items
  for i = 1, #notes do items[n + i] = notes[i] end
  items[n + #notes + 1] = #notes
  items[n + #notes + 2] = now
  return items
end
