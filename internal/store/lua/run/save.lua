-- Does what the script put off, and stores what it changed in meta.

catch_up()
if next(changed) then
  local fields, gone = {}, {}
  for field in pairs(changed) do
    if meta[field] then
      fields[#fields + 1] = field
      fields[#fields + 1] = meta[field]
    else
      gone[#gone + 1] = field
    end
  end
  variadic('HSET', K.meta, fields)
  variadic('HDEL', K.meta, gone)
end
