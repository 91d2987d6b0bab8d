-- Counts the dead.
--
-- Arguments: since, the earliest time of death to count.
-- Notes: 'count'; 'imports' and 'cancels', the queue's totals of each.

note('count', call('ZCOUNT', K.dead, text('since'), '+inf'))
note('imports', meta.imports or 0)
note('cancels', meta.cancels or 0)
