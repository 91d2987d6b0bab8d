-- enqueue.lua for tasks that have no mark and no delay, so that no hook has a say.
--
-- Arguments: tasks and payloads, as ref and value.
-- Invariant: the first write adds data, so a full Redis refuses the whole call.

local records, refs = args.tasks, {}
for i = 1, #records / 2 do refs[i] = records[2 * i - 1] end
call('HSET', K.tasks, unpack(records))
if args.payloads then call('HSET', K.payloads, unpack(args.payloads)) end
enlist(refs)
