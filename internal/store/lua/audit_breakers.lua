-- Checks a page of the parked tasks and, with the first, the breakers' keys. See
-- features/breaker.lua.
--
-- Arguments: first, a rank in K.parked; limit.
-- Items: the id of each breaker that the page has tasks of.
-- Notes: 'problem' for each thing that is wrong; 'more', if the page is full.

local function problem(...) note('problem', string.format(...)) end

local first, limit = number('first'), number('limit')
if first == 0 then
  local stored, stepping, listed = call('HLEN', K.breakers), call('ZCARD', K.breaker_steps), call('ZCARD', K.breaker_changes)
  if stepping ~= stored or listed ~= stored then
    problem('%d breakers are stored, %d have a next step and %d are listed', stored, stepping, listed)
  end
  local step = score(call('ZRANGE', K.breaker_steps, 0, 0, 'WITHSCORES')[2])
  if step and (not meta.breaker or step < tonumber(meta.breaker)) then
    problem('a breaker has a step due before workers would look for it')
  end
end

local page, ids = call('ZRANGE', K.parked, first, first + limit - 1, 'WITHSCORES'), {}
for i = 1, #page, 2 do
  local id = score(page[i + 1])
  if id > 0 and not call('ZSCORE', K.waiting, page[i]) then
    problem('task "%s" is parked by a breaker, and is not waiting', page[i])
  end
  if ids[#ids] ~= math.abs(id) then ids[#ids + 1] = math.abs(id) end
end
if #page == 2 * limit then note('more', 1) end
return ids
