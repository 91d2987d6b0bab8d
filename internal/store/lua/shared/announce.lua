-- announce tells those who wait (see watch.go) to look again.
local function announce(subjects)
  redis.pcall('PUBLISH', string.sub(K.meta, 1, -5) .. 'ends', subjects)
end
