-- What the dead_* scripts share.
--
-- K.dead scores each task by its time of death. One on its way to another queue
-- has a negative score, which keeps it in exactly one state and out of every
-- other script's reach.

-- still_dead returns those of the argument 'refs' that have been dead since
-- 'before' that time, and their scores by ref. It notes the rest as 'refused'.
local function still_dead()
  local refs, before, found, scores = list('refs'), number('before'), {}, {}
  for i, stored in ipairs(variadic('ZMSCORE', K.dead, refs)) do
    local at = score(stored)
    if at and at >= 0 and at < before then
      found[#found + 1] = refs[i]
      scores[refs[i]] = at
    else
      note('refused', refs[i] .. ' gone')
    end
  end
  return found, scores
end

-- rescore gives each of refs the score that of(ref) returns.
local function rescore(refs, of)
  local scored = {}
  for i, ref in ipairs(refs) do
    scored[2 * i - 1] = of(ref)
    scored[2 * i] = ref
  end
  variadic('ZADD', K.dead, scored)
end

-- revive makes ready those of refs that no feature refuses, and returns them for
-- the caller to take out of K.dead. Their records stay as they are: the worker
-- that claims one gives it its fresh start.
local function revive(refs)
  local entered = enter(refs, 'replay')
  release(entered)
  note('count', #entered)
  if #entered > 0 then set('replayed', now) end
  return entered
end

-- admit_absent is admit for tasks that bring their refs from elsewhere, and so
-- may be here already, under that ref or with it as their id. It refuses those.
local function admit_absent(how)
  local here, records = {}, list('tasks')
  for i = 1, #records, 2 do
    if call('HEXISTS', K.tasks, records[i]) == 1 or call('HEXISTS', K.ids, records[i]) == 1 then
      here[records[i]] = true
      note('refused', records[i] .. ' present')
    end
  end
  for _, hash in ipairs({ 'tasks', 'payloads', 'histories', 'marks' }) do
    args[hash] = without(list(hash), here)
  end
  return admit(how)
end
