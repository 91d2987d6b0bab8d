-- Reads the oldest letters in the outbox.
--
-- Arguments: limit.
-- Items: the letters. Notes: 'born', which life of the queue numbered them;
--   'posted', the number of its last letter; 'served', if a worker's lease holds.

note('born', meta.born or '')
note('posted', meta.posted or 0)
if call('ZCOUNT', K.leases, now, '+inf') > 0 then note('served', 1) end
return call('LRANGE', K.outbox, 0, number('limit') - 1)
