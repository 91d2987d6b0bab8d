-- Checks one page of what features/key.lua and features/unique.lua keep. Each
-- entry is judged at one instant, so a busy queue gives no false alarm.
--
-- Arguments: part, the key to scan; cursor.
-- Notes: 'problem' for each thing that is wrong; 'cursor'; 'moves', as in meta;
--   'out', a number of tokens and its key; 'held', a ref and the key of its token.

local function problem(...) note('problem', string.format(...)) end

local function decoded(stored)
  local ok, mark = pcall(cjson.decode, stored or '')
  return ok and type(mark) == 'table' and mark or {}
end

local function is_in(key, member) return call('ZSCORE', key, member) end
local function token(field) return call('HGET', K.tokens, field) end

-- live_mark returns the mark of a live task, and an empty one for any other.
local function live_mark(ref)
  return is_in(K.dead, ref) and {} or decoded(call('HGET', K.marks, ref))
end

local check = {}

function check.marks(ref, stored)
  local mark = decoded(stored)
  local ordered = mark.ordered and mark.key
  if not (ordered or mark.unique) or is_in(K.dead, ref) then return end
  if ordered and token('o' .. mark.key) ~= ref and not string.match(token(ref) or '', '^%d') then
    problem('ordered task "%s" has no place in line for key "%s"', ref, mark.key)
  end
  if mark.unique and call('HGET', K.unique, mark.unique) ~= '0 ' .. (mark.id or ref) then
    problem('live task "%s" does not have its unique key "%s"', ref, mark.unique)
  end
end

local function check_task(ref, state)
  local key = live_mark(ref).key
  if not key then return problem('task "%s" is not live, and has a token or a place in line', ref) end
  if state == 'held' then
    note('held', ref .. key)
    if state_of(ref) then problem('task "%s" is %s, and holds a token of key "%s"', ref, state_of(ref), key) end
    return
  end

  local place = string.match(state, '^%d+')
  if not is_in(K.lines, (place and 'o' or 'k') .. key .. '\1' .. (place or '') .. ref) then
    problem('task "%s" is missing from the line for key "%s"', ref, key)
  elseif state ~= place and not is_in(K.waiting, ref) then
    problem('task "%s" is in line for key "%s", and is not waiting', ref, key)
  elseif place and not token('o' .. key) then
    problem('tasks are in line for key "%s", and none has the turn', key)
  elseif not place and not meta.key and (not meta.per_key or tonumber(token('k' .. key) or 0) < tonumber(meta.per_key)) then
    problem('tasks are in line for key "%s", which is under its limit', key)
  end
end

function check.tokens(field, value)
  local sort, key = string.sub(field, 1, 1), string.sub(field, 2)
  if sort == 'k' then return note('out', value .. ' ' .. key) end
  if sort ~= 'o' then return check_task(field, value) end
  if live_mark(value).key ~= key then problem('task "%s" is not live, and has the turn of key "%s"', value, key) end
end

function check.lines(member)
  local ref = string.sub(member, -REF_LENGTH)
  if string.sub(member, 1, 1) == 'p' then
    if not meta.key then problem('key "%s" has tokens that nothing will pass on', string.sub(member, 2)) end
  elseif (token(ref) or 'held') == 'held' then
    problem('task "%s" is in a line that it has left', ref)
  end
end

function check.unique(key, owner)
  local ends, id = string.match(owner, '^(%d+) (.*)')
  if ends and ends ~= '0' then
    if not (meta.unique and is_in(K.kept, key)) then problem('unique key "%s" is kept, and nothing will free it', key) end
  elseif not id or live_mark(call('HGET', K.ids, id) or id).unique ~= key then
    problem('unique key "%s" is taken by no live task', key)
  end
end

local part = text('part')
local page = call(part == 'lines' and 'ZSCAN' or 'HSCAN', K[part], text('cursor'), 'COUNT', 256)
for i = 1, #page[2], 2 do check[part](page[2][i], page[2][i + 1]) end
note('cursor', page[1])
note('moves', meta.moves or 0)
