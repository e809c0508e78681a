-- Notes that a worker is consuming, or that it has left.
-- Arguments: the worker's name, its host, its processes (0 as it leaves).
-- Returns: 1 if it is this worker's turn to run `sweep.lua`.
local name, host, processes = ARGV[1], ARGV[2], tonumber(ARGV[3])
local SWEEP_EVERY = 200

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

if processes == 0 then
  leave(name)
  return 0
end

go_on_even_if_full()
local fields = call('HMGET', KEY.FLEET, 'worker:' .. name, 'jobs:' .. name, 'chosen_at')
local details, jobs, chosen_at = unpack(fields)
note_worker(details, jobs)
if call('ZADD', KEY.WORKERS, now + HEARTBEAT_LASTS, name) == 1 then
  call('PEXPIRE', KEY.WORKERS, MONTH)
end
if call('ZADD', KEY.HOSTS, now + HEARTBEAT_LASTS, host) == 1 then
  call('PEXPIRE', KEY.HOSTS, MONTH)
end
if math.abs(now - (tonumber(chosen_at) or 0)) < SWEEP_EVERY then
  return 0
end
call('HSET', KEY.FLEET, 'chosen_at', now)
return 1
