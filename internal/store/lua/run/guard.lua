-- Refuses a write to a queue in another format, and one that is past its deadline.
-- A receipt outlives every deadline, so no copy of a call can arrive once the
-- proof that it ran is gone.

if meta.format ~= FORMAT then
  note('format', meta.format or '')
  return reply()
end
if now > tonumber(deadline) then
  note('late', 1)
  return reply()
end
