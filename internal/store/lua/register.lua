-- Gives a new queue its format version, on a full Redis too.
--
-- Invariant: a queue that has a version keeps it. born tells this life of the
-- queue from an earlier one with the same name.

if not meta.format then
  call('HDEL', K.meta, '')
  call('HSET', K.meta, 'format', FORMAT, 'born', now)
end
