-- Replays the oldest dead tasks, whichever they are. Taking them by rank costs
-- a third of what dead_replay.lua does.
--
-- Arguments: before, the time by which they must have died; limit.
-- Notes: 'count'; 'refused' for each task that a feature turns away.
-- Invariant: as in dead_replay.lua.

drain()
local refs = call('ZRANGEBYSCORE', K.dead, 0, '(' .. text('before'), 'LIMIT', 0, text('limit'))
local entered = revive(refs)
if #entered > 0 and #entered == #refs then
  local first = call('ZCOUNT', K.dead, '-inf', '(0')
  call('ZREMRANGEBYRANK', K.dead, first, first + #refs - 1)
else
  variadic('ZREM', K.dead, entered)
end
