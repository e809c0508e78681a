-- Notes that a worker is consuming, or that it has left. Now and then a beat also sweeps: for overdue
-- leases, dead workers and lost messages.
-- Arguments: the worker's name, its host, its processes (0 as it leaves), how long a lease lasts.
-- Returns: 1 about once a second in the whole fleet, or else 0; and then the news to log.
local name, host, processes, lease_lasts = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local SWEEP_EVERY = 200
local CHOSEN_EVERY = 900
local SWEPT_AT_ONCE = 100

local function leave(worker)
  call('ZREM', KEY.WORKERS, worker)
  local details = call('HGET', KEY.FLEET, 'worker:' .. worker)
  if details then
    call('HDEL', KEY.FLEET, 'worker:' .. worker, 'jobs:' .. worker)
    call('HINCRBY', KEY.FLEET, 'processes', -cjson.decode(details).processes)
  end
end

local function note_worker(details, jobs)
  local last = { processes = 0, rate = 0, at = now }
  if details then
    last = cjson.decode(details)
  end
  if not jobs and last.rate == 0 and last.processes == processes then
    return -- an idle worker costs as little as can be
  end
  local seconds = math.min(math.max(now - last.at, 100), HEARTBEAT_LASTS) / 1000
  local rate = math.floor(((tonumber(jobs) or 0) / seconds + last.rate) / 2)
  local fresh = cjson.encode({ host = host, processes = processes, rate = rate, at = now })
  write_shared('HSET', KEY.FLEET, 'worker:' .. name, fresh)
  call('HDEL', KEY.FLEET, 'jobs:' .. name)
  call('HINCRBY', KEY.FLEET, 'processes', processes - last.processes)
end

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

local function sweep(since_last)
  pull_in(KEY.LEASES, math.max(lease_lasts, HEARTBEAT_LASTS))
  pull_in(KEY.WORKERS, HEARTBEAT_LASTS)
  -- If nobody could sweep, Redis was away, and live workers get a moment to renew their leases.
  if since_last < HEARTBEAT_LASTS then
    retry_overdue()
  end
  for _, worker in ipairs(between(KEY.WORKERS, '-inf', now)) do
    leave(worker)
  end
  call('ZREMRANGEBYSCORE', KEY.HOSTS, '-inf', now)
  take_over_format_1()
  discard_more()
  for _, lane in pairs(LANES) do
    if call('EXISTS', lane.turns) == 1 then
      wake(lane, 1)
    end
  end
  return call('LPOP', KEY.NEWS, SWEPT_AT_ONCE) or {}
end

if processes == 0 then
  leave(name)
  return { 0, {} }
end

go_on_even_if_full()
local fields = call('HMGET', KEY.FLEET, 'worker:' .. name, 'jobs:' .. name, 'swept_at', 'chosen_at')
local details, jobs, swept_at, chosen_at = unpack(fields)
note_worker(details, jobs)
local added = call('ZADD', KEY.WORKERS, now + HEARTBEAT_LASTS, name)
added = added + call('ZADD', KEY.HOSTS, now + HEARTBEAT_LASTS, host)

local since_sweep = math.abs(now - (tonumber(swept_at) or now - SWEEP_EVERY))
if added > 0 or since_sweep >= SWEEP_EVERY then
  call('PEXPIRE', KEY.WORKERS, MONTH)
  call('PEXPIRE', KEY.HOSTS, MONTH)
end
if since_sweep < SWEEP_EVERY then
  return { 0, {} }
end
write_shared('HSET', KEY.FLEET, 'swept_at', now)
local news = sweep(since_sweep)
if math.abs(now - (tonumber(chosen_at) or 0)) < CHOSEN_EVERY then
  return { 0, news }
end
call('HSET', KEY.FLEET, 'chosen_at', now)
return { 1, news }
