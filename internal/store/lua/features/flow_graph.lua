-- How events move a flow on. flow.go describes the flow's hash and the events,
-- and declares the keys.
--
-- A step counts the steps that it still waits for, and is released or skipped when
-- that reaches 0. Each event is applied once, so each step is released once. The
-- node named '' comes before all roots, and is done once every task is in place.

feature('flow graph', function()
  local BASE = string.sub(K.meta, 1, -5)
  local LIVE, ENDED, TIMERS = BASE .. 'flows', BASE .. 'flows:ended', BASE .. 'flows:timers'
  local BATCH = 256

  local flows, opened, freed, dropped, ended = {}, {}, {}, {}, {}
  -- budget is how many more edges this call may follow. The rest go by letter.
  local budget = 2 * BATCH

  local function read(key, field)
    local ok, value = pcall(cjson.decode, call('HGET', key, field) or '')
    return ok and type(value) == 'table' and value or nil
  end

  -- open returns the flow that an address names, or nil if that is gone, and then
  -- the step's name and whether the address is that of its children.
  local function open(at)
    local life, role, name, home, id = string.match(at, '^(%w+) (%a)([^\n]*)\n([^\n]*)\n(.*)$')
    local known = id == '' and life or id
    local flow = flows[known]
    if not flow then
      local key = BASE .. 'flow:' .. known
      flow = { id = known, key = key, head = read(key, 'flow'), nodes = {}, fields = {}, tail = '\n' .. home .. '\n' .. id }
      flows[known] = flow
      opened[#opened + 1] = flow
    end
    if flow.head and flow.head.life == life then return flow, name, role == 'c' end
  end

  local function address(flow, name) return flow.head.life .. ' s' .. name .. flow.tail end

  local function node_of(flow, name)
    flow.nodes[name] = flow.nodes[name] or read(flow.key, 'n:' .. name)
    return flow.nodes[name]
  end

  local function put(flow, field, value)
    flow.fields[#flow.fields + 1] = field
    flow.fields[#flow.fields + 1] = value
  end

  local function send(flow, queue, topic, name, event)
    event.at = address(flow, name)
    post(queue, topic, cjson.encode(event))
  end

  -- A step has waited since its release, which goes before its record; see
  -- stampReleased in flow.go.
  local released, released_at = {}, {}

  local function stamp_released()
    local fields = {}
    for i, record in ipairs(variadic('HMGET', K.tasks, released)) do
      if record then
        fields[#fields + 1] = released[i]
        fields[#fields + 1] = string.format('@%d ', released_at[i]) .. record
      end
    end
    variadic('HSET', K.tasks, fields)
  end

  -- free and drop release and skip a task that waits in this queue, unless an
  -- operator has cancelled it meanwhile.
  local function free(task)
    if call('ZREM', K.waiting, task.ref) == 0 then return end
    if task.ordered then
      -- It joins its key's line only now, or it would hold up its own parents.
      marked({ task.ref })
      marks[task.ref].ordered = true
      call('HSET', K.marks, task.ref, cjson.encode(marks[task.ref]))
      feature_named('key').enter(task.ref, marks[task.ref], 'new')
    end
    local due = task.delay and after(task.delay) or task.due or 0
    released[#released + 1] = task.ref
    released_at[#released] = math.max(due, now)
    if due > now then postpone('scheduled', { due, task.ref }) else freed[#freed + 1] = task.ref end
  end

  local function drop(task)
    if call('ZREM', K.waiting, task.ref) == 1 then dropped[#dropped + 1] = task.ref end
  end

  -- discard deletes tasks without telling their flow.
  local function discard(refs)
    for _, ref in ipairs(marked(refs)) do marks[ref].over = true end
    finish(refs, 'cancelled')
  end

  local function stop_asking(flow, name)
    call('ZREM', TIMERS, address(flow, name))
    flow.head.asking[name] = nil
    if not next(flow.head.asking) then flow.head.asking = nil end
  end

  -- close ends a flow. One that ends early gets its TTL only when every queue has
  -- stopped its tasks, since the hash is what lists them.
  local function close(flow, state, why)
    local head, asking = flow.head, {}
    head.state = state
    head.why = why
    head.ended = now
    for name in pairs(head.asking or {}) do asking[#asking + 1] = name end
    for _, name in ipairs(asking) do stop_asking(flow, name) end
    if state == 'done' then head.queues = nil end
    for queue in pairs(head.queues or {}) do send(flow, queue, 'flow stop', '', {}) end
    call('ZREM', LIVE, flow.id)
    if state == 'refused' then
      head.retain = 60000
    else
      call('ZADD', ENDED, now + head.retain, flow.id)
      ended.longest = math.max(ended.longest or 0, head.retain)
    end
    ended[#ended + 1] = 'f' .. flow.id
  end

  -- pending lists the finished steps whose edges are still to be followed.
  local pending = {}

  local function conclude(flow, name, node, state)
    node.state = state
    node.ended = now
    flow.head.left = flow.head.left - 1
    if (state == 'rejected' or state == 'expired') and not node.caught then
      return close(flow, 'rejected', 'approval "' .. name .. (state == 'expired' and '" got no answer in time' or '" was rejected'))
    end
    if flow.head.left == 0 then return close(flow, 'done') end
    pending[#pending + 1] = { flow, name, 1 }
  end

  local function decide(flow, name, node)
    conclude(flow, name, node, node.answer == 'approved' and 'done' or node.answer or 'expired')
  end

  local function ask(flow, name, node)
    node.state = 'asking'
    flow.head.asking = flow.head.asking or {}
    flow.head.asking[name] = true
    if not node.timeout then return end
    node.deadline = after(node.timeout)
    call('ZADD', TIMERS, node.deadline, address(flow, name))
    if not meta.flow or tonumber(meta.flow) > node.deadline then set('flow', node.deadline) end
    alarm(node.deadline)
  end

  -- reach is called when a step waits for nothing more.
  local function reach(flow, name, node)
    local runs = node.fed and not node.barred
    if node.ref and node.queue then
      send(flow, node.queue, 'flow', name, {
        op = runs and 'free' or 'drop', ref = node.ref, delay = node.delay, due = node.due, ordered = node.ordered,
      })
    elseif node.ref then
      if runs then free(node) else drop(node) end
    end
    if not runs then return conclude(flow, name, node, 'skipped') end
    node.released = now
    if node.ref then
      node.state = 'live'
    elseif node.answer then
      decide(flow, name, node)
    else
      ask(flow, name, node)
    end
  end

  local function among(values, value)
    for _, other in ipairs(values) do
      if other == value then return true end
    end
    return false
  end

  -- bars says whether an edge from a finished step keeps its target from running.
  local function bars(edge, from)
    if from.state == 'skipped' then return edge.rejected or edge.only or edge.unless end
    if (from.state ~= 'done') ~= (edge.rejected or false) then return true end
    return (edge.only and not among(edge.only, from.branch)) or (edge.unless and among(edge.unless, from.branch))
  end

  local function follow(flow, name, first)
    local from = name == '' and { state = 'done' } or node_of(flow, name)
    local edges = read(flow.key, 'e:' .. name) or {}
    for i = first, #edges do
      if flow.head.state then return end
      if budget == 0 then return send(flow, '', 'flow', name, { op = 'follow', n = i }) end
      budget = budget - 1
      local node = node_of(flow, edges[i].to)
      if node then
        node.barred = node.barred or (bars(edges[i], from) and true) or nil
        node.fed = node.fed or from.state ~= 'skipped' or nil
        node.waits = node.waits - 1
        if node.waits == 0 then reach(flow, edges[i].to, node) end
      end
    end
  end

  -- What each event does to a flow that has not ended.
  local on = {}

  function on.placed(flow, _, event)
    if event.why then return close(flow, 'refused', event.why) end
    flow.head.unplaced = flow.head.unplaced - 1
    if flow.head.unplaced > 0 then return end
    pending[#pending + 1] = { flow, '', 1 }
    ended[#ended + 1] = 'f' .. flow.id
  end

  function on.follow(flow, name, event)
    pending[#pending + 1] = { flow, name, event.n }
  end

  -- n tasks have succeeded; it is absent for a cycle that only adds children.
  function on.done(flow, name, event, data, children)
    local node = node_of(flow, name)
    if not node or node.ended then return end
    for _, run in ipairs(event.spawn or {}) do
      flow.head.queues[run.queue] = true
      node.children = (node.children or 0) + run.tasks
      for i = 1, run.pieces do
        post(run.queue, 'flow piece', cjson.encode({ at = run.at, piece = run.name .. ':' .. i }))
      end
    end
    if event.n and children then
      node.joined = (node.joined or 0) + event.n
      node.packs = (node.packs or 0) + 1
      put(flow, 'c:' .. name .. '\n' .. node.packs, data)
    elseif event.n then
      node.state = 'joining'
      node.branch = event.branch
      if data ~= '' then put(flow, 'v:' .. name, data) end
    end
    if node.state == 'joining' and node.joined == node.children then conclude(flow, name, node, 'done') end
  end

  function on.dead(flow, name, event, _, children)
    local node = children and node_of(flow, name)
    if node then node.dead = (node.dead or 0) + event.n end
    flow.head.dead = (flow.head.dead or 0) + event.n
    if event.n > 0 and flow.head.dead == 1 then ended[#ended + 1] = 'f' .. flow.id end
  end

  function on.cancelled(flow, name, event, _, children)
    if name == '' then return close(flow, 'cancelled', 'the flow was cancelled') end
    local node, state = node_of(flow, name), event.op == 'cancelled' and 'cancelled' or 'failed'
    if node and not node.ended then node.state = state end
    close(flow, state, (children and 'a child of step "' or 'step "') .. name .. '" was ' .. event.op)
  end
  on.purged = on.cancelled
  on.lost = on.cancelled

  function on.expire(flow, name)
    local node = node_of(flow, name)
    if not node or node.state ~= 'asking' or not node.deadline or node.deadline > now then return end
    stop_asking(flow, name)
    decide(flow, name, node)
  end

  function on.answer(flow, name, event, data)
    on.expire(flow, name)
    local node = node_of(flow, name)
    if not node or node.ref then return note('denied', 'unknown') end
    if node.answer or node.ended then return note('denied', node.answer or node.state) end
    node.answer = event.answer
    node.branch = event.branch
    if data ~= '' then put(flow, 'v:' .. name, data) end
    if node.state ~= 'asking' then return end
    stop_asking(flow, name)
    decide(flow, name, node)
  end

  local function tick()
    local due = call('ZRANGEBYSCORE', TIMERS, '-inf', now, 'LIMIT', 0, BATCH)
    for _, at in ipairs(due) do post('', 'flow', cjson.encode({ op = 'expire', at = at })) end
    variadic('ZREM', TIMERS, due)
    set('flow', score(call('ZRANGE', TIMERS, 0, 0, 'WITHSCORES')[2]))
    if meta.flow then alarm(tonumber(meta.flow)) end
  end

  local function handle(event, data)
    if event.op == 'free' then return free(event) end
    if event.op == 'drop' then return drop(event) end
    if event.op == 'tick' then return tick() end
    local flow, name, children = open(event.at)
    if not flow then return note('denied', 'gone') end
    local head = flow.head
    if not head.state then return on[event.op](flow, name, event, data, children) end
    if event.op == 'stopped' and head.queues then
      head.queues[event.queue] = nil
      if not next(head.queues) then head.queues = nil end
    end
    local node = event.op == 'answer' and node_of(flow, name)
    note('denied', node and node.answer or 'ended ' .. head.state)
  end

  local function save(flow)
    for name, node in pairs(flow.nodes) do put(flow, 'n:' .. name, cjson.encode(node)) end
    put(flow, 'flow', cjson.encode(flow.head))
    call('HSET', flow.key, unpack(flow.fields))
    if flow.head.state and not flow.head.queues then
      call('PEXPIRE', flow.key, math.max(flow.head.ended + flow.head.retain - now, 1))
    end
  end

  -- The list of ended flows lives as long as the last of them.
  local function trim_ended()
    local expired = math.min(call('ZCOUNT', ENDED, '-inf', now), 2 * BATCH)
    if expired > 0 then call('ZREMRANGEBYRANK', ENDED, 0, expired - 1) end
    if call('PTTL', ENDED) < ended.longest then call('PEXPIRE', ENDED, ended.longest) end
  end

  -- apply takes events from the given place on. A script calls it once.
  local function apply(events, first)
    local followed = 0
    for i = first, #events do
      local line = string.find(events[i], '\n', 1, true) or #events[i] + 1
      handle(cjson.decode(string.sub(events[i], 1, line - 1)), string.sub(events[i], line + 1))
      while followed < #pending do
        followed = followed + 1
        follow(unpack(pending[followed]))
      end
    end
    for _, flow in ipairs(opened) do
      if flow.head then save(flow) end
    end
    if ended.longest then trim_ended() end
    discard(dropped)
    stamp_released()
    release(freed)
    if #ended > 0 then announce(table.concat(ended, '\n')) end
  end

  return { apply = apply, discard = discard }
end)
