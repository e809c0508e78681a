-- The start of every script. Times are milliseconds on Redis's clock. Every script can be repeated without
-- harm, and none does work that grows with the number of batches, chunks or workers.

-- Redis 7.2.0 to 7.2.4 would write the number 100000000 as 1e+8.
local function call(...)
  local words = { ... }
  for place = 2, #words do
    if type(words[place]) == 'number' then
      words[place] = string.format('%d', words[place])
    end
  end
  return redis.call(unpack(words))
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local HOUR = 3600 * 1000
local MONTH = 30 * 24 * HOUR
local HEARTBEAT_LASTS = 3000
local WAIT_SHOWS_FOR = 2500 -- how long status repeats a report of waiting for room or storage

-- A full Redis refuses a script only if its first write is one that could need memory.
local function go_on_even_if_full()
  call('ZREM', KEY.LEASES, '')
end

-- Writes to a key that the batches share, and keeps it from expiring while it is in use.
local function write_shared(command, key, ...)
  local reply = call(command, key, ...)
  call('PEXPIRE', key, MONTH)
  return reply
end

-- A time further off than a heartbeat lasts was written before the clock stepped back.
local function count_live_workers()
  return call('ZCOUNT', KEY.WORKERS, now, now + HEARTBEAT_LASTS)
end

local function count_processes()
  return tonumber(call('HGET', KEY.FLEET, 'processes')) or 0
end

local function leave(worker)
  call('ZREM', KEY.WORKERS, worker)
  local details = call('HGET', KEY.FLEET, 'worker:' .. worker)
  if details then
    call('HDEL', KEY.FLEET, 'worker:' .. worker, 'jobs:' .. worker)
    call('HINCRBY', KEY.FLEET, 'processes', -cjson.decode(details).processes)
  end
end
