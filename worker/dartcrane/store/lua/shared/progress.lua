-- How finished chunks become readable, and how a batch ends.

local CLOSING = -1 -- stands for a chunk: the writing of _SUCCESS, once all the parts are there
local ADVANCED_AT_ONCE = 300
local EVENTS = { done = 'finished', cancelled = 'cancelled', failed = 'failed' }

local function finish(batch, state)
  drop_unfinished(batch.id, batch)
  if batch.reservation then
    call('DEL', batch.reservation)
    call('HDEL', batch.keys.record, 'reservation')
    batch.reservation = nil
  end
  set(batch, 'state', state)
  set(batch, 'ended_at', now)
  announce(batch)
  report(batch, EVENTS[state])
end

local function fail(batch, cause)
  set(batch, 'error', cause)
  finish(batch, 'failed')
end

local function finish_if_whole(batch)
  if not batch.sealed_at or batch.ready < batch.chunks then
    return
  end
  if not batch.has_folder then
    finish(batch, 'done')
  elseif call('HSETNX', batch.keys.leases, CLOSING, 0) == 1 then
    set(batch, 'small', 1)
    retry(batch, CLOSING)
  end
end

-- Outcomes are read in order, so a chunk is counted once all before it are finished too.
local function advance(batch)
  local ready, sums, failure = batch.ready, {}, nil
  while not failure and ready < batch.ready + ADVANCED_AT_ONCE do
    local tally
    tally, failure = unpack(call('HMGET', batch.keys.outcomes, ready .. ':tally', ready .. ':failure'))
    if not tally then
      break
    end
    for name, count in pairs(cjson.decode(tally)) do
      sums[name] = (sums[name] or 0) + count
    end
    ready = ready + 1
  end
  for name, count in pairs(sums) do
    add(batch, name, count)
  end
  local advanced = ready - batch.ready
  add(batch, 'ready', advanced)
  update_share(batch)

  if failure then
    fail(batch, failure)
    return
  end
  if advanced == ADVANCED_AT_ONCE then
    set(batch, 'behind', 1) -- the next claim goes on
    offer(batch, true)
  elseif batch.behind == 1 then
    set(batch, 'behind', 0)
  end
  finish_if_whole(batch)
  if advanced > 0 and not batch.ended_at then
    announce(batch)
  end
end

-- How far the reading of a chunk in place has come, for progress bars. A second attempt starts again.
local function note_bytes_read(batch, n, bytes)
  local before = tonumber(call('HGET', batch.keys.inputs, n .. ':read')) or 0
  if bytes > before then
    call('HSET', batch.keys.inputs, n .. ':read', bytes)
    add(batch, 'bytes_read', bytes - before)
  end
end

-- Outcomes are put in their hash by the transaction itself. These came too late to be wanted.
local function remove_unless_counted(id, field)
  local outcomes = keys_of(id).outcomes
  if call('HEXISTS', outcomes, field .. ':tally') == 0 then
    call('HDEL', outcomes, field)
  end
end
