-- Which batch is served next. Batches take turns in the bulk lane, a chunk each. Single jobs and small
-- batches have a lane of their own, for which every worker keeps a process free.

local LANES = {
  bulk = { turns = KEY.BULK_TURNS, queue = KEY.BULK_QUEUE, task = KEY.BULK_TASK },
  small = { turns = KEY.SMALL_TURNS, queue = KEY.SMALL_QUEUE, task = KEY.SMALL_TASK },
}

-- A Celery message (protocol 2) for a task with no arguments.
local function message(lane, id)
  return cjson.encode({
    body = 'W1tdLHt9LG51bGxd', -- [[],{},null]
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = { lang = 'py', task = lane.task, id = id },
    properties = {
      body_encoding = 'base64',
      correlation_id = id,
      delivery_tag = id,
      delivery_info = { exchange = '', routing_key = lane.queue },
    },
  })
end

-- A message names no chunk, so a few on the queue are enough: each claim that leaves work wakes more.
local function wake(lane, workers)
  for place = call('LLEN', lane.queue) + 1, workers do
    local id = string.format('%s-%s.%s-%d', lane.queue, clock[1], clock[2], place)
    write_shared('LPUSH', lane.queue, message(lane, id))
  end
end

local function has_work_to_claim(batch)
  return batch.sent < batch.chunks or batch.behind == 1 or call('EXISTS', batch.keys.retries) == 1
end

local function last_turn()
  return tonumber(call('ZRANGE', KEY.BULK_TURNS, -1, -1, 'WITHSCORES')[2]) or 0
end

-- Gives the batch a turn, unless it has one. An urgent one comes before the others.
local function offer(batch, is_urgent)
  if batch.kind == 'single' then
    write_shared('ZADD', KEY.SMALL_TURNS, 'NX', now, batch.id)
    wake(LANES.small, 1)
    return
  end
  if is_urgent then
    write_shared('ZADD', KEY.BULK_TURNS, 0, batch.id)
  else
    write_shared('ZADD', KEY.BULK_TURNS, 'NX', last_turn() + 1, batch.id)
  end
  wake(LANES.bulk, 1)
  if batch.small == 1 then
    write_shared('ZADD', KEY.SMALL_TURNS, 'NX', now + MONTH, batch.id) -- after every single job
    wake(LANES.small, 1)
  end
end

local function withdraw(id)
  for _, lane in pairs(LANES) do
    if call('ZREM', lane.turns, id) == 1 and call('EXISTS', lane.turns) == 0 then
      call('DEL', lane.queue)
    end
  end
end

local function retry(batch, n)
  call('ZADD', batch.keys.retries, n, n)
  call('PEXPIREAT', batch.keys.retries, batch.expires_at)
  offer(batch, true)
end

local function chunk_name(id, n)
  return string.format('%s:%d', id, n)
end

-- Makes a chunk that was handed out claimable again, if nothing tells that a worker still has it.
local function retry_unless_leased(batch, n)
  if not call('ZSCORE', KEY.LEASES, chunk_name(batch.id, n)) then
    retry(batch, n)
  end
end

local function credit(worker, jobs)
  if call('HEXISTS', KEY.FLEET, 'worker:' .. worker) == 1 then
    call('HINCRBY', KEY.FLEET, 'jobs:' .. worker, jobs)
  end
end
