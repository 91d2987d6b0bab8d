-- Pools what workers have to tell one alert target, and picks who tells it.
--
-- Keys: other is the target's hash: 'quiet', the time until which nothing more
--   is sent, and a count for each subject.
-- Arguments: counts, as subject and number; every, the time between messages, or
--   0 from a caller that will send none; limit, the most subjects to keep apart,
--   past which they count under their first line.
-- Items: the subjects and counts that the caller is now to send, if any.
-- Notes: 'wait', after how long to call again, unless nothing is left to do.
-- Invariant: a count is handed to one caller, and at most one caller in each
--   period gets any. It works on a full Redis, when alerts matter most.

drain()
local counts = list('counts')
for i = 1, #counts, 2 do
  local fits = call('HLEN', K.other) < number('limit') or call('HEXISTS', K.other, counts[i]) == 1
  call('HINCRBY', K.other, fits and counts[i] or string.match(counts[i], '^[^\n]*'), counts[i + 1])
end

if number('every') == 0 then return end
local quiet = tonumber(call('HGET', K.other, 'quiet') or 0)
if quiet > now then return note('wait', quiet - now) end

call('HDEL', K.other, 'quiet')
local due = call('HGETALL', K.other)
if #due == 0 then return end
call('DEL', K.other)
call('HSET', K.other, 'quiet', now + number('every'))
note('wait', number('every'))
return due
