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
  if ordered and not token('n' .. ref) then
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

  if not is_in(K.lines, 'k' .. key .. '\1' .. ref) then
    problem('task "%s" is missing from the line for key "%s"', ref, key)
  elseif not is_in(K.waiting, ref) then
    problem('task "%s" is in line for key "%s", and is not waiting', ref, key)
  elseif not meta.key and (not meta.per_key or tonumber(token('k' .. key) or 0) < tonumber(meta.per_key)) then
    problem('tasks are in line for key "%s", which is under its limit', key)
  end
end

-- link_of returns an ordered task's letter, and the refs before and behind it.
local function link_of(ref)
  local link = token('n' .. ref) or ''
  return string.sub(link, 1, 1), string.sub(link, 2, REF_LENGTH + 1), string.sub(link, REF_LENGTH + 2)
end

local function check_link(ref)
  local key = live_mark(ref).key
  if not key then return problem('task "%s" is not live, and has a place in the order of its key', ref) end
  local letter, before, behind = link_of(ref)
  local led = letter == 't' or select(3, link_of(before)) == ref
  local followed = behind == '' and token('o' .. key) == ref or select(2, link_of(behind)) == ref
  if not (led and followed) then problem('the order of key "%s" is broken at task "%s"', key, ref) end
  if letter == 'w' and not is_in(K.waiting, ref) then
    problem('task "%s" is in line for key "%s", and is not waiting', ref, key)
  end
end

function check.tokens(field, value)
  local sort, name = string.sub(field, 1, 1), string.sub(field, 2)
  if sort == 'k' then return note('out', value .. ' ' .. name) end
  if sort == 'n' then return check_link(name) end
  if sort ~= 'o' then return check_task(field, value) end
  if link_of(value) == '' then problem('the order of key "%s" ends in no task', name) end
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
