-- Wakes the workers that a write concerns, and answers.

local message = wakes.look and 'look' or wakes.ready and 'ready'
if message then
  -- A user without channels may not publish, and the write still stands.
  redis.pcall('PUBLISH', string.sub(K.meta, 1, -5) .. 'wake', message)
end
return reply(items)
