-- Deletes dead tasks.
--
-- Arguments: those of still_dead(); keep, for retention, is how many dead tasks
--   must remain.
-- Notes: 'refused' and 'count'.
-- Invariant: retention counts each drop, and workers that trim at once do not
--   go below keep. It works on a full Redis.

drain()
local refs = still_dead()
if args.keep then
  local excess = call('ZCARD', K.dead) - number('keep')
  while #refs > math.max(excess, 0) do refs[#refs] = nil end
  add('dropped', #refs)
end
variadic('ZREM', K.dead, refs)
finish(refs, 'purged')
note('count', #refs)
