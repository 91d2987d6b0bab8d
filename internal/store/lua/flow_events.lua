-- Applies events to the flows of this queue, and to steps that wait in it.
--
-- Keys: after the queue's, the hash of each flow and the lists of flows.
-- Arguments: events; the letters that they came in, if any (see args.letters).
-- Notes: 'denied', why an event changed nothing; 'outbox'.
-- Invariant: a letter is applied once. It works on a full Redis.

drain()
feature_named('flow graph').apply(list('events'), args.letters and unseen() or 1)
if meta.outbox then note('outbox', 1) end
