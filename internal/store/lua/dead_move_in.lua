-- Step 2 of a replay to another queue, run on the destination: takes in the
-- tasks of one letter, and answers with those that it took, a space, and the
-- rest. Step 3 is dead_move_end.lua.
--
-- Arguments: the letter (see args.letters); queue, the source; refs, all that
--   the letter names; the tasks (see args.tasks).
-- Invariant: a letter is applied once, so no task is doubled. It works on a full
--   Redis, where the source frees as much a moment later.

drain()
if unseen() > 1 then return end

local refs, taken, rest = admit_absent('new'), {}, {}
release(refs)
set('replayed', now)

for _, ref in ipairs(refs) do taken[ref] = true end
for _, ref in ipairs(list('refs')) do
  if not taken[ref] then rest[#rest + 1] = ref end
end
post(text('queue'), 'moved', table.concat(refs) .. ' ' .. table.concat(rest))
