-- Replaces one schedule's entry in K.cron, and enqueues the tasks of its ticks.
--
-- Arguments: name; old, the entry as the caller last saw it; new, or '' to remove
--   it; and the tasks (see args.tasks).
-- Notes: 'entry', if the stored one is not old, and then nothing is changed;
--   'refused', for a tick that is skipped.
-- Invariant: a tick's task is stored with the entry that counts the tick, so of
--   any number of workers just one enqueues it.

local stored = call('HGET', K.cron, text('name')) or ''
if #list('tasks') == 0 then drain() end
if stored ~= text('old') then return note('entry', stored) end

place(admit('new'))
if text('new') == '' then
  call('HDEL', K.cron, text('name'))
else
  call('HSET', K.cron, text('name'), text('new'))
end
