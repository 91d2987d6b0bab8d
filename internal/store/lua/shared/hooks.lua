-- How features join a task's life without costing plain tasks anything.
--
-- A ref that starts with x has a mark: a JSON object in K.marks that says which
-- features the task uses. Each file in features/ calls feature() with a
-- function that returns its hooks, and is built only once a hook is needed.
--
-- Hooks for one marked task, each called as hook(ref, mark, how):
--   refuse  says why the task may not enter, and writes nothing
--   enter   the task enters: 'new', 'replay', or 'import' (as a dead task)
--   gate    the task is about to be ready; true makes it wait instead. key.lua
--           has the only one, and so lets its own tasks go past it
--   stop    the task stops running and lives on: 'retrying', 'scheduled',
--           'waiting' or 'ready'
--   pin     says why a dead task may not be replayed to another queue, where it
--           would enter as 'new'
--   leave   a live task ends as 'done', 'dead', 'cancelled' or 'lost', or a dead
--           one is 'purged' or 'moved'
--
-- Hooks for the whole queue, called in a worker's exchange while meta has a
-- field with the feature's name, or the call has an argument with it:
--   settle()      before the worker's outcomes are stored
--   settled()     after they are
--   tick()        before tasks are claimed, even if the worker wants none
--   allow(want)   returns how many tasks may be handed out
--   screen(refs)  returns which of the tasks just popped are handed out
--   report()      adds notes to the reply, that of a repeated call too
-- and in any script, cancelled(refs), with tasks that an operator has ended.

local features = {}

local function feature(name, build)
  features[#features + 1] = { name = name, build = build }
end

local function hooks_of(f)
  f.hooks = f.hooks or f.build()
  return f.hooks
end

local function feature_named(name)
  for _, f in ipairs(features) do
    if f.name == name then return hooks_of(f) end
  end
end

-- marks holds the marks that this call has read, by ref.
local marks = {}

-- batch is the marked tasks whose hooks are being called.
local batch = {}

-- marked returns those of refs that have a mark, and reads their marks.
local function marked(refs)
  local found, unread = {}, {}
  for i = 1, #refs do
    local ref = refs[i]
    if string.byte(ref) == 120 then
      found[#found + 1] = ref
      if not marks[ref] then unread[#unread + 1] = ref end
    end
  end
  for i, stored in ipairs(variadic('HMGET', K.marks, unread)) do
    -- A mark that was damaged by hand must not stop the queue.
    local ok, mark = pcall(cjson.decode, stored or '{}')
    marks[unread[i]] = ok and type(mark) == 'table' and mark or {}
  end
  batch = found
  return found
end

local task_hooks = {}

-- run calls every feature's hook for one marked task, until one answers.
local function run(name, ref, how)
  local hooks = task_hooks[name]
  if not hooks then
    hooks = {}
    for _, f in ipairs(features) do hooks[#hooks + 1] = hooks_of(f)[name] end
    task_hooks[name] = hooks
  end
  local mark = marks[ref]
  for i = 1, #hooks do
    local answer = hooks[i](ref, mark, how)
    if answer then return answer end
  end
end

-- notify calls a hook for each marked task among refs.
local function notify(name, refs, how)
  for _, ref in ipairs(marked(refs)) do run(name, ref, how) end
end

-- sift parts refs, in order, into those that pass and the marked ones for which
-- stops(ref) is true.
local function sift(refs, stops)
  if #marked(refs) == 0 then return refs, {} end
  local passed, stopped = {}, {}
  for _, ref in ipairs(refs) do
    local side = marks[ref] and stops(ref) and stopped or passed
    side[#side + 1] = ref
  end
  return passed, stopped
end

-- through passes value along the queue's hooks of one name.
local function through(name, value)
  for _, f in ipairs(features) do
    local hook = (meta[f.name] or args[f.name]) and hooks_of(f)[name]
    if hook then value = hook(value) end
  end
  return value
end
