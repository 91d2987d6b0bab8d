-- Lines of tasks that share a key. A task waits in one outside the ready list, so
-- the length of a line costs other keys nothing. A key has two:
--
--   o<key>  The turn. One ordered task has it, from the time it is first until it
--           ends. The others line up as they entered.
--   k<key>  The tokens, while meta.per_key says how many there are. A task holds
--           one while it is ready or running. The others line up by age.
--
-- K.lines holds every line in lexical order, as <line> \1 <place> <ref>, and as
-- p<key> each key that has tokens left to pass on. K.tokens maps:
--
--   o<key>  to the ref that has the turn
--   k<key>  to the number of tokens that are out
--   <ref>   to its place in line for the turn, with a w once it would be ready;
--           or to 'line' in line for a token; or to 'held' with one
--
-- What does not fit in one call is left to workers, with meta.key set: the keys
-- marked p; meta.walk, a cursor over the lines after a limit is raised; and
-- meta.crowded, while the ready list has tasks for which there is no token.
-- meta.moves grows with every place given and every token moved.

feature('key', function()
  local STEP = 256
  local hooks = {}
  local line, save_lines = buffered('ZADD', K.lines)
  local tokens = cached(K.tokens, function(ref, mark, fields)
    if not mark.key then return end
    fields[#fields + 1] = ref
    if mark.ordered then fields[#fields + 1] = 'o' .. mark.key end
    if meta.per_key then fields[#fields + 1] = 'k' .. mark.key end
  end)

  local function out(key) return tonumber(tokens.get('k' .. key) or 0) end
  local function room(key) return meta.per_key and tonumber(meta.per_key) - out(key) or math.huge end

  local function count(key, n)
    local total = out(key) + n
    tokens.put('k' .. key, total > 0 and string.format('%d', total))
    add('moves', 1)
  end

  local unfinished = false
  local function leave_to_workers()
    unfinished = true
    if meta.key then return end
    set('key', 1)
    wakes.look = true
  end

  -- take_first takes up to n refs off the head of a line, and appends them to refs.
  local function take_first(name, n, refs)
    local members = call('ZRANGEBYLEX', K.lines, '[' .. name .. '\1', '(' .. name .. '\2', 'LIMIT', '0', n)
    for i = 1, #members do
      line(members[i], false)
      refs[#refs + 1] = string.sub(members[i], -REF_LENGTH)
    end
    return #members
  end

  -- The keys whose turn or tokens are to be passed on, and how many tokens each
  -- has had back.
  local turns, keys, freed = {}, {}, {}

  local function pass_turns(called)
    local heirs = {}
    for _, name in ipairs(turns) do
      tokens.put(name, take_first(name, '1', heirs) > 0 and heirs[#heirs])
    end
    turns = {}
    tokens.load(heirs)
    for _, ref in ipairs(heirs) do
      if string.sub(tokens.get(ref) or '', -1) == 'w' then called[#called + 1] = ref end
      tokens.put(ref, false)
    end
  end

  -- pass_tokens returns the keys whose lines may go on. A task takes its token at
  -- the gate, so one that another feature holds there leaves it to the next.
  local function pass_tokens(called)
    local first, share, long = #called + 1, math.floor(STEP / math.max(#keys, 1)), {}
    for _, key in ipairs(keys) do
      local n = math.min(room(key), math.max(freed[key], share, 1))
      if n > 0 and take_first('k' .. key, n, called) == n then long[#long + 1] = key end
    end
    keys = {}
    freed = {}
    for i = first, #called do tokens.put(called[i], false) end
    return long
  end

  local function pass_on()
    if #turns + #keys == 0 then return end
    save_lines()
    local called = {}
    pass_turns(called)
    local long = pass_tokens(called)
    resume(called)
    for _, key in ipairs(long) do
      if room(key) > 0 then
        line('p' .. key, '0')
        leave_to_workers()
      end
    end
  end

  local function free_turn(key)
    if #turns + #keys == 0 then defer(pass_on) end
    turns[#turns + 1] = 'o' .. key
  end

  local function free_tokens(key, n)
    if #turns + #keys == 0 then defer(pass_on) end
    if not freed[key] then keys[#keys + 1] = key end
    freed[key] = (freed[key] or 0) + n
  end

  -- give_up ends a task's hold on a token, or its wait for one.
  local function give_up(ref, key)
    local state = tokens.get(ref)
    if state == 'held' then
      count(key, -1)
      free_tokens(key, 1)
    elseif state == 'line' then
      line('k' .. key .. '\1' .. ref, false)
    else
      return
    end
    tokens.put(ref, false)
  end

  -- lacks_token gives a task a token, or else puts it in line and returns true.
  -- Under a lowered limit, a task that has one may lose it.
  local function lacks_token(ref, key)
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

  -- place_of returns the place of a task that is in line for the turn.
  local function place_of(ref, mark)
    return mark.ordered and tokens.get('o' .. mark.key) ~= ref and string.match(tokens.get(ref) or '', '^%d+')
  end

  function hooks.enter(ref, mark, how)
    if not (mark.ordered and mark.key) or how == 'import' then return end
    local name = 'o' .. mark.key
    if not tokens.get(name) then return tokens.put(name, ref) end
    add('moves', 1)
    local place = string.format('%014d', meta.moves)
    line(name .. '\1' .. place .. ref, '0')
    tokens.put(ref, place)
  end

  function hooks.gate(ref, mark)
    if not mark.key then return end
    local place = place_of(ref, mark)
    if not place then return lacks_token(ref, mark.key) end
    tokens.put(ref, place .. 'w')
    return true
  end

  -- The limit may have been set or lowered since the task passed the gate.
  function hooks.start(ref, mark)
    if not (meta.per_key and mark.key and lacks_token(ref, mark.key)) then return end
    set('crowded', 1)
    leave_to_workers()
    return true
  end

  function hooks.stop(ref, mark, how)
    if mark.key and how ~= 'ready' then give_up(ref, mark.key) end
  end

  function hooks.held(ref, mark)
    if mark.key and tokens.get(ref) == 'held' then give_up(ref, mark.key) end
  end

  function hooks.leave(ref, mark, how)
    if not mark.key or how == 'purged' or how == 'moved' then return end
    local place = place_of(ref, mark)
    if place then
      line('o' .. mark.key .. '\1' .. place .. ref, false)
      return tokens.put(ref, false)
    end
    give_up(ref, mark.key)
    if mark.ordered and tokens.get('o' .. mark.key) == ref then free_turn(mark.key) end
  end

  -- thin_out takes the tasks without a token off the head of the ready list, far
  -- faster than a worker with few free slots would.
  local function thin_out()
    local refs = call('LRANGE', K.ready, 0, STEP - 1)
    local free, held = sift(refs, function(ref) return marks[ref].key and lacks_token(ref, marks[ref].key) end)
    if #held == 0 then return set('crowded', false) end
    stamp(K.waiting, held)
    call('LTRIM', K.ready, #refs, -1)
    add('head', #refs)
    prepend(free)
  end

  local function walk_lines()
    for _ = 1, STEP / 2 do
      local member = call('ZRANGEBYLEX', K.lines, meta.walk, '(l', 'LIMIT', 0, 1)[1]
      if not member then return set('walk', false) end
      local key = string.sub(member, 2, -REF_LENGTH - 2)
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
      free_tokens(string.sub(member, 2), 0)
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
    end
    leave_to_workers()
    hooks.allow(0)
  end

  return hooks
end)
