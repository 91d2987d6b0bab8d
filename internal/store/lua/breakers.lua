-- Reads a page of the queue's breakers, in the order of their last change. One
-- that changes meanwhile moves to a later page, so none is missed.
--
-- Arguments: after, the last change of the page before; limit.
-- Items: each breaker's JSON, and how many tasks it has parked.
-- Notes: 'after', if more may follow.

local limit, items = number('limit'), {}
local page = call('ZRANGEBYSCORE', K.breaker_changes, number('after') + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, limit)
for i = 1, #page, 2 do
  local stored = call('HGET', K.breakers, page[i])
  local ok, b = pcall(cjson.decode, stored or '')
  if ok and type(b) == 'table' and b.id then
    items[#items + 1] = stored
    items[#items + 1] = call('ZCOUNT', K.parked, b.id, b.id)
  end
end
if #page == 2 * limit then note('after', score(page[#page])) end
return items
