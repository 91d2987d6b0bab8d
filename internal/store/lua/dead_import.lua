-- Stores tasks as dead ones.
--
-- Arguments: the tasks (see args.tasks); died, each one's ref and time of death.
-- Notes: 'count', and 'refused' for each task that is turned away.
-- Invariant: a task that the queue has, in any state, is left alone, so a repeat
--   changes nothing. The first write adds data, so a full Redis refuses the call.

local died, flat = {}, list('died')
for i = 1, #flat, 2 do died[flat[i]] = math.min(tonumber(flat[i + 1]), now) end

local refs = admit_absent('import')
rescore(refs, function(ref) return died[ref] end)
add('imports', #refs)
note('count', #refs)
