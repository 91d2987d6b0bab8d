-- Runs a script at most once for each seq. K.own is the sender's receipt: a repeat
-- gets the stored answer, and an older call does nothing.

local items
do
  local last, answer = string.match(call('GET', K.own) or '0 ', '^(%d+) (.*)')
  if tonumber(seq) > tonumber(last) then
    items = main()
    answer = (items or #notes > 0) and cjson.encode({ items or {}, notes }) or ''
    call('SET', K.own, seq .. ' ' .. answer, 'PX', RECEIPT_MS)
  elseif seq == last then
    -- WAIT vouches only for a connection that has written.
    call('PEXPIRE', K.own, RECEIPT_MS)
    if answer ~= '' then
      answer = cjson.decode(answer)
      items = answer[1]
      notes = answer[2]
    end
  end
end
