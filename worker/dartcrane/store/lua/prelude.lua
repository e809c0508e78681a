-- The start of every batch script. KEYS are listed in keys.py.
-- ARGV: the batch id, the caller's format version, then the script's own arguments.
-- Times are milliseconds on Redis's clock. Every script can be repeated without harm.
local record, inputs, outcomes, leases, events, digests, batches, active, backlog, service, queue = unpack(KEYS)
local id, call = ARGV[1], redis.call

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local HOUR = 3600 * 1000
local LONG = 30 * 24 * HOUR

-- The record's fields, with numbers as numbers, or nil if there is no such batch.
local batch
local function load()
  local fields = call('HGETALL', record)
  batch = #fields > 0 and {} or nil
  for i = 1, #fields, 2 do
    batch[fields[i]] = tonumber(fields[i + 1]) or fields[i + 1]
  end
end
load()
if batch and batch.version > tonumber(ARGV[2]) then
  return redis.error_reply('NEWER ' .. id)
end

local function unknown()
  return redis.error_reply('UNKNOWN ' .. id)
end

local function set(field, value)
  batch[field] = value
  call('HSET', record, field, value)
end

local function keep_for(key, lifetime)
  if call('PTTL', key) < lifetime then
    call('PEXPIRE', key, lifetime)
  end
end

local function lifetime()
  if batch.kind ~= 'stored' then
    return HOUR
  elseif batch.state == 'receiving' then
    return math.min(batch.retention, HOUR)
  end
  return batch.ended_at and batch.retention or LONG
end

-- Gives all the batch's keys one expiry. It is fixed once a stored batch has ended.
local function renew()
  set('expires_at', (batch.kind == 'stored' and batch.ended_at or now) + lifetime())
  for _, key in ipairs({ inputs, outcomes, leases, events, digests, record, batch.alias }) do
    call('PEXPIREAT', key, batch.expires_at)
  end
end

-- Wakes the readers: one that waits for chunk N blocks until there is an entry past N-0.
local function announce()
  call('XADD', events, 'MAXLEN', 1, batch.ready .. (batch.ended_at and '-1' or '-0'), 'state', batch.state)
end

local function finish(state)
  set('state', state)
  set('ended_at', now)
  announce()
end

local function drop_unfinished()
  call('UNLINK', inputs, leases)
  call('ZREM', active, id)
  if batch and batch.ready == batch.chunks then
    return
  end
  if call('EXISTS', active) == 0 then
    call('UNLINK', queue) -- with no worker to take them, messages for work that is gone would pile up
  end
  local cursor = '0'
  repeat
    local page = call('ZSCAN', backlog, cursor, 'MATCH', id .. ':*', 'COUNT', 1000)
    cursor = page[1]
    for i = 1, #page[2], 2 do
      call('ZREM', backlog, page[2][i])
    end
  until cursor == '0'
end

local function erase()
  drop_unfinished()
  call('UNLINK', record, outcomes, events, digests, batch and batch.alias or record)
  call('ZREM', batches, id)
end

-- Each further send of a chunk waits longer, so that slow workers do not pile up copies of it.
local function lease_out(n, lease)
  lease.due = now + math.floor(math.min(2500 * 1.5 ^ (lease.sends - 1), 60000))
  call('HSET', leases, n, cjson.encode(lease))
end

-- Only a window of each batch is in flight, so batches take turns on Celery's first-in, first-out queue.
local function window()
  return 2 * math.max(tonumber(call('HGET', service, 'processes')) or 1, 1)
end

-- Fills the window, and returns the chunks whose messages the caller must now publish.
local function dispatch()
  local chunks = {}
  for n = batch.sent, math.min(batch.chunks, batch.sent + window() - call('HLEN', leases)) - 1 do
    lease_out(n, { sent_at = now, sends = 1, claims = 0 })
    chunks[#chunks + 1] = n
  end
  if #chunks > 0 then
    set('sent', batch.sent + #chunks)
  end
  return chunks
end
