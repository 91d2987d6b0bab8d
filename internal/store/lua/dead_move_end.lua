-- Step 3 of a replay to another queue, run on the source: deletes the tasks that
-- the destination took, and puts the rest back in their places among the dead.
--
-- Arguments: the letter (see args.letters); taken and rest, as refs.
-- Invariant: a letter is applied once. It works on a full Redis.

drain()
if unseen() > 1 then return end

variadic('ZREM', K.dead, list('taken'))
finish(list('taken'), 'moved')

local back, scores = {}, {}
for i, stored in ipairs(variadic('ZMSCORE', K.dead, list('rest'))) do
  if stored and score(stored) < 0 then
    back[#back + 1] = args.rest[i]
    scores[args.rest[i]] = -1 - score(stored)
  end
end
rescore(back, function(ref) return scores[ref] end)
