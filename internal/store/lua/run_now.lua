-- Makes scheduled and retrying tasks due at once.
--
-- Arguments: refs, with no repeats.
-- Notes: 'count', how many it moved. A task in another state is left alone.

drain()
local refs, count = list('refs'), 0
for _, key in ipairs({ K.retrying, K.scheduled }) do
  local found = {}
  for i, at in ipairs(variadic('ZMSCORE', key, refs)) do
    if at then found[#found + 1] = refs[i] end
  end
  variadic('ZREM', key, found)
  release(found)
  count = count + #found
end
note('count', count)
