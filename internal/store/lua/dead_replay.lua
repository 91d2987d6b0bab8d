-- Replays the named dead tasks.
--
-- Arguments: those of still_dead().
-- Notes: 'count'; 'refused', also for each task that a feature turns away.
-- Invariant: a task leaves the dead in the call that makes it ready, and a
--   refused one stays where it is. It works on a full Redis.

drain()
variadic('ZREM', K.dead, revive(still_dead()))
