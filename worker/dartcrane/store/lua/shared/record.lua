-- A batch's record, and the lifetime of its keys.

local function keys_of(id)
  local record = KEY.BATCH_PREFIX .. id
  return {
    record = record,
    inputs = record .. ':inputs',
    outcomes = record .. ':outcomes',
    leases = record .. ':leases',
    retries = record .. ':retries',
    events = record .. ':events',
    digests = record .. ':digests',
  }
end

local TEXT_FIELDS = { name = true, error = true }

-- Returns the record's fields with `id` and `keys`. Or else nil, the error to reply with, and whether
-- the batch is of a later format.
local function load(id)
  local keys = keys_of(id)
  local fields = call('HGETALL', keys.record)
  if #fields == 0 then
    return nil, redis.error_reply('UNKNOWN ' .. id), false
  end
  local batch = { id = id, keys = keys }
  for place = 1, #fields, 2 do
    local field, value = fields[place], fields[place + 1]
    if TEXT_FIELDS[field] then
      batch[field] = value
    else
      batch[field] = tonumber(value) or value
    end
  end
  if batch.version > FORMAT_VERSION then
    return nil, redis.error_reply('NEWER ' .. id), true
  end
  return batch
end

local function set(batch, field, value)
  batch[field] = value
  call('HSET', batch.keys.record, field, value)
end

local function add(batch, field, amount)
  if amount ~= 0 then
    set(batch, field, (batch[field] or 0) + amount)
  end
end

local function lifetime(batch)
  if batch.kind ~= 'stored' then
    return HOUR
  elseif batch.state == 'receiving' then
    return math.min(batch.retention, HOUR)
  elseif batch.ended_at then
    return batch.retention
  end
  return MONTH
end

-- Gives all the batch's keys one expiry. It is fixed once a stored batch has ended.
local function renew(batch)
  local since = now
  if batch.kind == 'stored' and batch.ended_at then
    since = batch.ended_at
  end
  set(batch, 'expires_at', since + lifetime(batch))
  for _, key in pairs(batch.keys) do
    call('PEXPIREAT', key, batch.expires_at)
  end
  for _, field in ipairs({ 'alias', 'reservation' }) do
    if batch[field] then
      call('PEXPIREAT', batch[field], batch.expires_at)
    end
  end
end

-- Wakes the readers: one that waits for chunk N blocks until there is an entry past N-0.
local function announce(batch)
  local entry = string.format('%d-0', batch.ready)
  if batch.ended_at then
    entry = string.format('%d-1', batch.chunks)
  end
  call('XADD', batch.keys.events, 'MAXLEN', 1, entry, 'state', batch.state)
end

-- Leaves a line for a worker's log, whichever process caused the event.
local function report(batch, event)
  if batch.kind ~= 'single' then
    write_shared('RPUSH', KEY.NEWS, cjson.encode({ event = event, id = batch.id, name = batch.name }))
    call('LTRIM', KEY.NEWS, -10000, -1)
  end
end
