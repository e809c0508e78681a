-- Notes that a worker is consuming, or that it has left, and adds up the live ones. Not a batch script.
-- KEYS: workers, service. ARGV: the worker's name, host, processes (0 as it leaves), and how long a beat lasts.
-- Returns: the time.
local workers, service = unpack(KEYS)
local name, host, processes, lasts = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local last = call('HGET', workers, name)
last = last and cjson.decode(last) or { at = now - 1000, rate = 0 }
local rate = (tonumber(call('HGET', service, 'jobs:' .. name)) or 0) * 1000 / math.max(now - last.at, 1)
call('HDEL', service, 'jobs:' .. name)
call('HSET', workers, name, cjson.encode({
  host = host, processes = processes, at = now, alive_until = now + lasts, rate = math.floor((rate + last.rate) / 2),
}))

local count, all_processes, alive_until = 0, 0, 0
local beats = call('HGETALL', workers)
for i = 1, #beats, 2 do
  local beat = cjson.decode(beats[i + 1])
  if beat.alive_until > now and beat.processes > 0 then
    count, all_processes = count + 1, all_processes + beat.processes
    alive_until = math.max(alive_until, beat.alive_until)
  else
    call('HDEL', workers, beats[i])
    call('HDEL', service, 'jobs:' .. beats[i])
  end
end
call('HSET', service, 'workers', count, 'processes', all_processes, 'alive_until', alive_until)
call('PEXPIRE', workers, lasts)
call('PEXPIRE', service, 30 * 24 * 3600 * 1000)
return now
