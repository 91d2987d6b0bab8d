-- Reads one page of the refs in a state, from a cursor that stays good while
-- tasks come and go.
--
-- Arguments: state; limit; min and max, the range of scores; reverse, to go from
--   the highest; scores, to return each ref's; and at and ref, the last task of
--   the page before. In the ready list a task's score is its place, counted from
--   the first that the list ever had.
-- Items: the refs, or refs and scores. Notes: 'at', the score of the last.

local limit, at = number('limit'), number('at')

if text('state') == 'ready' then
  local head = tonumber(meta.head or 0)
  local first = math.max(at and at + 1 - head or 0, 0)
  local refs = call('LRANGE', K.ready, first, first + limit - 1)
  note('at', head + first + #refs - 1)
  return refs
end

local key, reverse = K[text('state')], args.reverse

-- below counts the members with a lower score or, with equal set, no higher.
local function below(bound, equal)
  return call('ZCOUNT', key, '-inf', (equal and '' or '(') .. bound)
end

-- before is Redis's order of members. Lua's own follows the locale.
local function before(a, b)
  for i = 1, math.min(#a, #b) do
    if string.byte(a, i) ~= string.byte(b, i) then return string.byte(a, i) < string.byte(b, i) end
  end
  return #a < #b
end

-- The page is taken by rank from first up to, but without, last.
local first, last = below(text('min')), below(text('max'), true)
if at then
  -- Search the cursor's ties, since its own member may be gone.
  local low, high, ref = below(text('at')), below(text('at'), true), text('ref')
  while low < high do
    local middle = math.floor((low + high) / 2)
    local member = call('ZRANGE', key, middle, middle)[1]
    if before(member, ref) or (member == ref and not reverse) then low = middle + 1 else high = middle end
  end
  if reverse then last = math.min(last, low) else first = math.max(first, low) end
end
if first >= last then return end
if reverse then first = math.max(first, last - limit) else last = math.min(last, first + limit) end

local final = reverse and first or last - 1
note('at', score(call('ZRANGE', key, final, final, 'WITHSCORES')[2]))
if args.scores then return call('ZRANGE', key, first, last - 1, 'WITHSCORES') end
return call('ZRANGE', key, first, last - 1)
