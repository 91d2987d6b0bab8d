-- Removes delivered letters from the outbox.
--
-- Arguments: through, the number of the last one delivered.
-- Invariant: letters are numbered without gaps, so a repeat removes nothing.

drain()
local first = tonumber(meta.posted or 0) - call('LLEN', K.outbox) + 1
local delivered = number('through') - first + 1
if delivered > 0 then call('LTRIM', K.outbox, delivered, -1) end
if number('through') >= tonumber(meta.posted or 0) then set('outbox', false) end
