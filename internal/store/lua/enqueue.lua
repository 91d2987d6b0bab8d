-- Stores new tasks and makes them ready or scheduled.
--
-- Arguments: the tasks (see args.tasks).
-- Notes: 'refused' for each task that a feature turns away.
-- Invariant: the first write adds data, so a full Redis refuses the whole call.

place(admit('new'))
