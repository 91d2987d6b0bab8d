-- Counts the dead.
--
-- Arguments: since, the earliest time of death to count.
-- Notes: 'count'.

note('count', call('ZCOUNT', K.dead, text('since'), '+inf'))
