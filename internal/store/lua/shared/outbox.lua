-- Effects on another queue, which may live on another cluster node. The script
-- that causes one posts a numbered letter. Relay, in outbox.go, carries letters
-- over in order, and the destination skips numbers that it has seen.

-- post adds a letter for the queue named to, or with '' for this one. topic
-- picks its courier.
local function post(to, topic, body)
  add('posted', 1)
  call('RPUSH', K.outbox, string.format('%d', meta.posted) .. '\n' .. to .. '\n' .. topic .. '\n' .. body)
  if not meta.outbox then
    set('outbox', 1)
    wakes.look = true
  end
end

-- unseen returns the place of the first new letter among those in the argument
-- 'letters' (see args.letters), and takes them all as delivered. On a full
-- Redis, call drain first.
local function unseen()
  local numbers = list('letters')
  local seen = tonumber(call('HGET', K.inbox, text('sender')) or 0)
  local first = 1
  while first <= #numbers and tonumber(numbers[first]) <= seen do first = first + 1 end
  if first <= #numbers then call('HSET', K.inbox, text('sender'), numbers[#numbers]) end
  return first
end
