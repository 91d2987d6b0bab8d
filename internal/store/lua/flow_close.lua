-- Marks the tasks of a flow that has ended, ahead of their cancel.
--
-- Arguments: refs; or else the letters that ask for this (see args.letters), to
--   shut out every earlier one.
-- Items: those that are still stored.
-- Invariant: a dead task stays where it is, and can no longer be replayed.

drain()
if args.letters then unseen() end
local refs, fields = {}, {}
for _, ref in ipairs(marked(list('refs'))) do
  if marks[ref].step then
    marks[ref].over = true
    refs[#refs + 1] = ref
    fields[#fields + 1] = ref
    fields[#fields + 1] = cjson.encode(marks[ref])
  end
end
variadic('HSET', K.marks, fields)
return refs
