-- Runs a script that changes nothing. A queue that was never written to reads as
-- empty.

if meta.format and meta.format ~= FORMAT then
  note('format', meta.format)
  return reply()
end
return reply(main())
