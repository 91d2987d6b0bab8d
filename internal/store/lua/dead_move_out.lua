-- Step 1 of a replay to another queue: sets dead tasks aside, and posts a letter
-- that names them. Step 2 is dead_move_in.lua.
--
-- Arguments: those of still_dead(); queue, the destination.
-- Notes: 'refused', also for each task that a feature pins to this queue.
-- Invariant: the records stay here until the destination has answered. It works
--   on a full Redis.

drain()
local dead, scores = still_dead()
local refs = sift(dead, function(ref)
  local reason = run('pin', ref)
  if reason then note('refused', ref .. ' ' .. reason) end
  return reason
end)
if #refs == 0 then return end
rescore(refs, function(ref) return -1 - scores[ref] end)
post(text('queue'), 'move', table.concat(refs))
