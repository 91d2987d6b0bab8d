-- Replaces a queue's limits; see features/limit.lua.
--
-- Arguments: limits, which are the rate, the concurrency and the limit per key.
-- Invariant: it works on a full Redis.

drain()
feature_named('limit').replace(list('limits'))
