-- Finds one task by its id.
--
-- Arguments: id.
-- Items: its ref and record, or none. Notes: 'state' and 'score', unless it is
--   ready or running.

local ref = call('HGET', K.ids, text('id')) or text('id')
local record = call('HGET', K.tasks, ref)
if not record then return end

local state = state_of(ref)
if state then
  note('state', state)
  note('score', score(call('ZSCORE', K[state], ref)))
end
return { ref, record }
