-- Pauses or resumes a queue.
--
-- Arguments: paused, set to pause.

drain()
set('pause', args.paused and 1 or false)
wakes.ready = not args.paused
