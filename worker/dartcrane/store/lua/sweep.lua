-- Looks for overdue leases, dead workers and lost messages. The worker that `beat.lua` chooses runs it.
-- Arguments: how long a lease lasts.
-- Returns: 1 if the workers' unacknowledged Celery messages are due a look too, or else 0; the news to log.
local lease_lasts = tonumber(ARGV[1])
local SWEPT_AT_ONCE = 100
local LOOK_EVERY = 900

local function between(key, low, high)
  return call('ZRANGE', key, low, high, 'BYSCORE', 'LIMIT', 0, SWEPT_AT_ONCE)
end

-- When the clock steps back, what was written before it lies too far ahead.
local function pull_in(key, lasts)
  for _, member in ipairs(between(key, now + lasts + 1, '+inf')) do
    call('ZADD', key, now + lasts, member)
  end
end

local function retry_overdue()
  for _, chunk in ipairs(between(KEY.LEASES, '-inf', now)) do
    call('ZREM', KEY.LEASES, chunk)
    local id, n = chunk:match('(%x+):(.+)')
    local batch, _, is_newer = load(id)
    if batch and call('HEXISTS', batch.keys.leases, n) == 1 then
      retry(batch, n)
    elseif not batch and not is_newer then
      drop_unfinished(id, nil)
    end
  end
end

-- Format 1 has the same keys for each batch, but named each chunk in a message.
local function take_over_format_1()
  local ids = call('ZRANGE', KEY.FORMAT_1_ACTIVE, 0, SWEPT_AT_ONCE / 2)
  for _, id in ipairs(ids) do
    call('ZREM', KEY.FORMAT_1_ACTIVE, id)
    local batch = load(id)
    if batch and not batch.ended_at then
      for _, n in ipairs(call('HKEYS', batch.keys.leases)) do
        retry_unless_leased(batch, n)
      end
      update_share(batch)
      offer(batch, false)
    end
  end
  if #ids > 0 then
    call('UNLINK', KEY.FORMAT_1_QUEUE)
  end
end

local function time_since(field)
  return math.abs(now - (tonumber(call('HGET', KEY.FLEET, field)) or 0))
end

go_on_even_if_full()
pull_in(KEY.LEASES, math.max(lease_lasts, HEARTBEAT_LASTS))
pull_in(KEY.WORKERS, HEARTBEAT_LASTS)
-- If nobody could sweep, Redis was away, and live workers get a moment to renew their leases.
if time_since('swept_at') < HEARTBEAT_LASTS then
  retry_overdue()
end
write_shared('HSET', KEY.FLEET, 'swept_at', now)
for _, worker in ipairs(between(KEY.WORKERS, '-inf', now)) do
  leave(worker)
end
call('ZREMRANGEBYSCORE', KEY.HOSTS, '-inf', now)
call('PEXPIRE', KEY.WORKERS, MONTH)
call('PEXPIRE', KEY.HOSTS, MONTH)
take_over_format_1()
discard_more()
for _, lane in pairs(LANES) do
  if call('EXISTS', lane.turns) == 1 then
    wake(lane, 1)
  end
end

local news = call('LPOP', KEY.NEWS, SWEPT_AT_ONCE) or {}
if time_since('looked_at') < LOOK_EVERY then
  return { 0, news }
end
call('HSET', KEY.FLEET, 'looked_at', now)
return { 1, news }
