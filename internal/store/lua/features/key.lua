-- Lines of tasks that share a key. A task waits in one outside the ready list, so
-- the length of a line costs other keys nothing. A key has two:
--
--   The turn. The key's live ordered tasks form a linked list, as they entered,
--   and the first has the turn until it ends.
--   The tokens, while meta.per_key says how many there are. A task holds one
--   while it is ready or running, and the others line up by age.
--
-- K.lines holds the lines for tokens in lexical order, as k<key> \1 <ref>, and as
-- p<key> each key that has tokens left to pass on. K.tokens maps:
--
--   o<key>  to the last of its ordered tasks
--   n<ref>  to an ordered task's link: a letter, the ref before it and any after.
--           t has the turn, w waits for it, and b is behind and not yet due.
--   k<key>  to the number of tokens that are out
--   <ref>   to 'held' with a token, or to 'line' in line for one
--
-- What does not fit in one call is left to workers, with meta.key set: the keys
-- marked p; meta.walk, a cursor over the lines after a limit is raised; and
-- meta.crowded, while the ready list has tasks for which there is no token.
-- meta.moves counts the calls that have moved a token.

feature('key', function()
  -- NEXT is where the next task's ref starts in a link.
  local STEP, NEXT = 256, REF_LENGTH + 2
  local hooks, sub = {}, string.sub
  local line, save_lines = buffered('ZADD', K.lines)
  local function ever_limited() return meta.per_key or meta.moves end
  local tokens = cached(K.tokens, function(ref, mark, fields)
    if not mark.key then return end
    if mark.ordered then
      fields[#fields + 1] = 'n' .. ref
      fields[#fields + 1] = 'o' .. mark.key
    end
    if ever_limited() then
      fields[#fields + 1] = ref
      fields[#fields + 1] = 'k' .. mark.key
    end
  end)

  -- outs is how many tokens each key has out. was has the stored number for those
  -- that have moved one, since a token that is passed straight on needs no write.
  local outs, was, moved = {}, nil, false
  local function out(key)
    outs[key] = outs[key] or tonumber(tokens.get('k' .. key) or 0)
    return outs[key]
  end
  local function room(key) return meta.per_key and tonumber(meta.per_key) - out(key) or math.huge end

  local function save_counts()
    for key, stored in pairs(was) do
      if outs[key] ~= stored then tokens.put('k' .. key, outs[key] > 0 and outs[key]) end
    end
    was = nil
  end

  local function count(key, n)
    if not was then
      was = {}
      defer(save_counts)
      if not moved then add('moves', 1) end
      moved = true
    end
    local total = out(key)
    was[key] = was[key] or total
    outs[key] = total + n > 0 and total + n or 0
  end

  local unfinished = false
  local function leave_to_workers()
    unfinished = true
    if meta.key then return end
    set('key', 1)
    wakes.look = true
  end

  -- What is to be passed on: the ordered tasks that have ended, and the keys with
  -- tokens to spare, with how many each has had back.
  local ended, keys, freed = {}, {}, {}

  local lacks_token

  local function pass_tokens(called)
    local share, state = math.floor(STEP / math.max(#keys, 1)), meta.per_key and 'held'
    for i = 1, #keys do
      local key = keys[i]
      local spare = room(key)
      local want = math.min(spare, math.max(freed[key], share, 1))
      local first = want < 1 and {}
        or call('ZRANGEBYLEX', K.lines, '[k' .. key .. '\1', '(k' .. key .. '\2', 'LIMIT', '0', want == 1 and '1' or want)
      for j = 1, #first do
        local ref = sub(first[j], -REF_LENGTH)
        line(first[j], false)
        tokens.put(ref, state)
        called[#called + 1] = ref
      end
      if #first > 0 and state then count(key, #first) end
      if #first == want and want < spare then
        line('p' .. key, '0')
        leave_to_workers()
      end
    end
    keys = {}
    freed = {}
  end

  -- unlink takes a task out of its key's list. It returns the next one if that now
  -- has the turn that it was waiting for.
  local function unlink(field, key)
    local link = tokens.get(field)
    if not link then return end
    tokens.put(field, false)
    local before, behind = sub(link, 1, 1) ~= 't' and sub(link, 2, NEXT - 1), sub(link, NEXT)
    local earlier = before and tokens.get('n' .. before)
    if earlier then tokens.put('n' .. before, sub(earlier, 1, NEXT - 1) .. behind) end
    field = 'n' .. behind
    local later = behind ~= '' and tokens.get(field)
    if not later then return tokens.put('o' .. key, before) end
    if before then return tokens.put(field, sub(later, 1, 1) .. before .. sub(later, NEXT)) end
    tokens.put(field, 't' .. sub(later, 2))
    return sub(later, 1, 1) == 'w' and behind
  end

  local function pass_turns(called)
    local fields, followers, heirs, refs = {}, {}, {}, ended
    ended = {}
    for i = 1, #refs do fields[i] = 'n' .. refs[i] end
    tokens.load(fields)
    for i = 1, #refs do followers[i] = 'n' .. sub(tokens.get(fields[i]) or '', NEXT) end
    tokens.load(followers)
    for i = 1, #refs do heirs[i] = unlink(fields[i], marks[refs[i]].key) or false end
    for i = 1, #refs do
      -- An heir may have been cancelled in the same batch.
      local ref = heirs[i] and tokens.get('n' .. heirs[i]) and heirs[i]
      if ref and not (meta.per_key and lacks_token(ref, marks[refs[i]].key)) then called[#called + 1] = ref end
    end
  end

  -- Tokens go first, or a key's ordered tasks could keep one among themselves.
  local function pass_on()
    save_lines()
    local called = {}
    pass_tokens(called)
    pass_turns(called)
    variadic('ZREM', K.waiting, called)
    enlist(called)
  end

  local function free_tokens(key, n)
    if #ended + #keys == 0 then defer(pass_on) end
    if not freed[key] then keys[#keys + 1] = key end
    freed[key] = (freed[key] or 0) + n
  end

  -- give_up ends a task's hold on a token, or its wait for one.
  local function give_up(ref, key)
    local state = ever_limited() and tokens.get(ref)
    if state == 'held' then
      free_tokens(key, 1)
      count(key, -1)
    elseif state == 'line' then
      line('k' .. key .. '\1' .. ref, false)
    else
      return
    end
    tokens.put(ref, false)
  end

  -- lacks_token gives a task a token, or else puts it in line and returns true.
  -- Under a lowered limit, a task that has one may lose it.
  lacks_token = function(ref, key)
    if tokens.get(ref) == 'held' and room(key) >= 0 then return false end
    give_up(ref, key)
    if not meta.per_key then return false end
    if room(key) > 0 then
      count(key, 1)
      tokens.put(ref, 'held')
      return false
    end
    line('k' .. key .. '\1' .. ref, '0')
    tokens.put(ref, 'line')
    return true
  end

  -- load_lasts reads, once for a batch, the links that its tasks will follow.
  local entering
  local function load_lasts()
    if entering == batch then return end
    entering = batch
    local fields = {}
    for _, ref in ipairs(entering) do
      local last = marks[ref].ordered and marks[ref].key and tokens.get('o' .. marks[ref].key)
      if last then fields[#fields + 1] = 'n' .. last end
    end
    tokens.load(fields)
  end

  function hooks.enter(ref, mark, how)
    if not (mark.ordered and mark.key) or how == 'import' then return end
    load_lasts()
    local last = tokens.get('o' .. mark.key)
    local link = last and tokens.get('n' .. last)
    if link then tokens.put('n' .. last, link .. ref) end
    tokens.put('n' .. ref, link and 'b' .. last or 't' .. ref)
    tokens.put('o' .. mark.key, ref)
  end

  function hooks.gate(ref, mark)
    if not mark.key then return end
    local link = mark.ordered and tokens.get('n' .. ref)
    if not link or sub(link, 1, 1) == 't' then return ever_limited() and lacks_token(ref, mark.key) end
    tokens.put('n' .. ref, 'w' .. sub(link, 2))
    return true
  end

  -- doubt has the ready list screened up to a place, counted as meta.head is.
  local function doubt(place)
    set('unscreened', math.max(place, tonumber(meta.unscreened or place)))
  end

  function hooks.stop(ref, mark, how)
    if not mark.key then return end
    if how ~= 'ready' then return give_up(ref, mark.key) end
    if meta.per_key then doubt(tonumber(meta.head or 0)) end
  end

  function hooks.leave(ref, mark, how)
    if not mark.key or how == 'purged' or how == 'moved' then return end
    give_up(ref, mark.key)
    if not mark.ordered then return end
    if #ended + #keys == 0 then defer(pass_on) end
    ended[#ended + 1] = ref
  end

  -- with_tokens returns those of refs that have a token or get one. The rest wait.
  function hooks.with_tokens(refs)
    local free, held = sift(refs, function(ref) return marks[ref].key and lacks_token(ref, marks[ref].key) end)
    stamp(K.waiting, held)
    if #held > 0 then
      set('crowded', 1)
      leave_to_workers()
    end
    return free
  end

  -- thin_out takes the tasks without a token off the head of the ready list, far
  -- faster than a worker with few free slots would.
  local function thin_out()
    local refs = call('LRANGE', K.ready, 0, STEP - 1)
    local free = hooks.with_tokens(refs)
    if #free == #refs then return set('crowded', false) end
    call('LTRIM', K.ready, #refs, -1)
    add('head', #refs)
    prepend(free)
  end

  local function walk_lines()
    for _ = 1, STEP / 2 do
      local member = call('ZRANGEBYLEX', K.lines, meta.walk, '(l', 'LIMIT', 0, 1)[1]
      if not member then return set('walk', false) end
      local key = sub(member, 2, -REF_LENGTH - 2)
      free_tokens(key, 0)
      set('walk', '(k' .. key .. '\2')
    end
  end

  -- allow takes one step of what was left to workers.
  function hooks.allow(want)
    local pending = call('ZRANGEBYLEX', K.lines, '[p', '(q', 'LIMIT', 0, STEP / 2)
    unfinished = #pending == STEP / 2
    for _, member in ipairs(pending) do
      line(member, false)
      free_tokens(sub(member, 2), 0)
    end
    if meta.walk then walk_lines() end
    if meta.crowded then thin_out() end
    catch_up()
    if unfinished or meta.walk or meta.crowded then note('more', 1) else set('key', false) end
    return want
  end

  -- relimit starts to apply a new meta.per_key in place of old.
  function hooks.relimit(old)
    if old and (not meta.per_key or tonumber(meta.per_key) > tonumber(old)) then
      set('walk', '[k')
    else
      set('crowded', 1)
      doubt(tonumber(meta.head or 0) + call('LLEN', K.ready))
    end
    leave_to_workers()
    hooks.allow(0)
  end

  return hooks
end)

-- A task that was ready or running when the limit was set or lowered may lack a
-- token. So tasks are screened until the head of the list is at meta.unscreened.
feature('unscreened', function()
  return {
    screen = function(refs)
      if tonumber(meta.head or 0) >= tonumber(meta.unscreened) then set('unscreened', false) end
      return meta.per_key and feature_named('key').with_tokens(refs) or refs
    end,
  }
end)
