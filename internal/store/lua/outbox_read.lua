-- Reads the oldest letters in the outbox.
--
-- Arguments: limit.
-- Items: the letters. Notes: 'born', which life of the queue numbered them.

note('born', meta.born or '')
return call('LRANGE', K.outbox, 0, number('limit') - 1)
