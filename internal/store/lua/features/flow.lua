-- Steps of flows. A step's mark names its flow and the flow's home queue (see
-- Step in flow.go). Whatever happens to a step becomes an event for that queue,
-- where flow_graph.lua applies it. A worker's exchange brings the events of its
-- successes, and applies at once those for its own queue. All others go by letter.
--
-- meta.flow is when the first approval of the queue's flows times out.

feature('flow', function()
  local hooks, told = {}, {}

  local function tell(mark, op, n)
    if not next(told) then note('news', 1) end
    told[mark.step .. op] = true
    post(string.match(mark.step, '\n([^\n]*)'), 'flow', cjson.encode({ op = op, at = mark.step, n = n }))
  end

  -- mark.over is set once the flow has ended; see flow_close.lua.
  function hooks.refuse(_, mark)
    if mark.over then return 'over' end
  end

  function hooks.pin(_, mark)
    if mark.step then return 'step' end
  end

  function hooks.enter(_, mark, how)
    if how == 'replay' and mark.step then tell(mark, 'dead', -1) end
  end

  function hooks.leave(_, mark, how)
    if how == 'done' or not mark.step or mark.over then return end
    if how == 'dead' then return tell(mark, 'dead', 1) end
    if not told[mark.step .. how] then tell(mark, how) end
  end

  -- The argument flow has each event's home, '' for this queue, and the event.
  function hooks.settle()
    local events, own = list('flow'), {}
    for i = 1, #events, 2 do
      if events[i] == '' then own[#own + 1] = events[i + 1] else post(events[i], 'flow', events[i + 1]) end
    end
    if #own > 0 then feature_named('flow graph').apply(own, 1) end
  end

  function hooks.report()
    local deadline = tonumber(meta.flow or 0)
    if deadline == 0 or (deadline > now and meta.due and tonumber(meta.due) <= deadline) then return end
    drain()
    if deadline > now then return alarm(deadline) end
    set('flow', false)
    post('', 'flow', '{"op":"tick"}')
    note('outbox', 1)
  end

  return hooks
end)
