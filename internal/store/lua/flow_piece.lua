-- Takes in one batch of a flow's tasks: children, or steps whose flow lives in
-- another queue.
--
-- Arguments: the letter (see args.letters); the tasks (see args.tasks); home and
--   at, the flow's queue and the tasks' address; held, for steps, which wait for
--   their release; confirm, if the flow waits to hear that none was refused.
-- Notes: 'outbox'.
-- Invariant: a letter is applied once, so no task is doubled. A child that is
--   refused counts as done, with no result. It works on a full Redis.

drain()
if unseen() == 1 then
  local refs, refused = admit('new'), {}
  for i = 1, #notes, 2 do
    if notes[i] == 'refused' then refused[#refused + 1] = notes[i + 1] end
  end
  if args.held then stamp(K.waiting, refs) else place(refs) end

  if args.confirm then
    post(text('home'), 'flow', cjson.encode({ op = 'placed', at = text('at'), why = refused[1] }))
  elseif #refused > 0 then
    for i = 1, #refused do refused[i] = string.sub(refused[i], 1, REF_LENGTH) .. '\0' end
    post(text('home'), 'flow', cjson.encode({ op = 'done', at = text('at'), n = #refused }) .. '\n' .. table.concat(refused))
  end
end
if meta.outbox then note('outbox', 1) end
