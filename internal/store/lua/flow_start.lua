-- Stores a new flow in its home queue, and starts it.
--
-- Keys: after the queue's, the flow's hash and the lists of flows.
-- Arguments: id; key, the hash; head, fields and values, what it holds; the tasks
--   that stay in this queue (see args.tasks); pieces, the queue and letter for
--   each batch of the others; begin, the event that says that these are placed.
-- Notes: 'taken', the state of a flow that has the id; 'refused'; 'outbox'.
-- Invariant: all is stored or nothing. The first write adds data, so a full Redis
--   refuses the whole call.

local key, graph = text('key'), feature_named('flow graph')
local stored = call('HGET', key, 'flow')
if stored then
  local other = cjson.decode(stored)
  if other.state ~= 'refused' or other.queues then return note('taken', other.state or 'running') end
end

local refs = admit('new')
if #refs < #list('tasks') / 2 then
  for _, ref in ipairs(refs) do marks[ref].result = nil end
  return graph.discard(refs)
end
stamp(K.waiting, refs)

call('ZADD', string.sub(K.meta, 1, -5) .. 'flows', now, text('id'))
if stored then call('UNLINK', key) end
local head, names, values, fields = cjson.decode(text('head')), list('fields'), list('values'), {}
head.started = now
call('HSET', key, 'flow', cjson.encode(head))
for i = 1, #names do
  fields[#fields + 1] = names[i]
  fields[#fields + 1] = values[i]
  if #fields == 1000 or i == #names then
    call('HSET', key, unpack(fields))
    fields = {}
  end
end

local pieces = list('pieces')
for i = 1, #pieces, 2 do post(pieces[i], 'flow piece', pieces[i + 1]) end
graph.apply(list('begin'), 1)
if meta.outbox then note('outbox', 1) end
