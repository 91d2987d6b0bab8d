-- Replaces the records and payloads of dead tasks.
--
-- Arguments: those of still_dead(); was, records and payloads, in the order of
--   refs: each task's record as it was read, and what replaces it. A payload is
--   '' unless it lies apart.
-- Notes: 'count', and 'refused' also for a task edited since it was read.
-- Invariant: no edit overwrites another. An edit adds data, so a full Redis
--   refuses the whole call.

local _, dead = still_dead()
local refs, records, payloads, inline = list('refs'), {}, {}, {}
for i, stored in ipairs(call('HMGET', K.tasks, unpack(refs))) do
  local ref = refs[i]
  if dead[ref] and stored ~= args.was[i] then
    note('refused', ref .. ' edited')
  elseif dead[ref] then
    records[#records + 1] = ref
    records[#records + 1] = args.records[i]
    if args.payloads[i] == '' then
      inline[#inline + 1] = ref
    else
      payloads[#payloads + 1] = ref
      payloads[#payloads + 1] = args.payloads[i]
    end
  end
end
variadic('HSET', K.payloads, payloads)
variadic('HSET', K.tasks, records)
variadic('HDEL', K.payloads, inline)
note('count', #records / 2)
