-- Leases the next chunk of the batch whose turn it is. Attempts are counted before the work, since it may
-- kill the worker.
-- Arguments: the lane, how long a lease lasts.
-- Returns: nil, or the batch's id, kind and output, the chunk's number, head and attempt, and its rows if
-- they are few.
local lane, lease_lasts = LANES[ARGV[1]], tonumber(ARGV[2])
local MOST_TURNS = 20
local FEW_BYTES = 65536

local function next_chunk(batch)
  local overdue = call('ZPOPMIN', batch.keys.retries)[1]
  if overdue then
    return tonumber(overdue)
  elseif batch.sent < batch.chunks then
    set(batch, 'sent', batch.sent + 1)
    return batch.sent - 1
  end
end

local function lease(batch, n, head)
  local attempt = (tonumber(call('HGET', batch.keys.leases, n)) or 0) + 1
  call('HSET', batch.keys.leases, n, attempt)
  call('PEXPIREAT', batch.keys.leases, batch.expires_at)
  write_shared('ZADD', KEY.LEASES, now + lease_lasts, chunk_name(batch.id, n))
  if attempt > 1 then
    write_shared('HINCRBY', KEY.SERVICE, 'recoveries', 1)
  end
  if not batch.started_at then
    set(batch, 'started_at', now)
    report(batch, 'started')
  end
  if batch.state == 'queued' then
    set(batch, 'state', 'running')
  end
  local rows = call('HSTRLEN', batch.keys.inputs, n) <= FEW_BYTES and call('HGET', batch.keys.inputs, n)
  return { batch.id, batch.kind, batch.output or '{}', n, head, attempt, rows }
end

-- Returns the claim, or nil if the turn held none.
local function take_turn(id)
  local batch, _, is_newer = load(id)
  if is_newer then
    withdraw(id)
    return nil
  elseif not batch or batch.ended_at then
    drop_unfinished(id, batch)
    return nil
  end
  local n = next_chunk(batch)
  if not has_work_to_claim(batch) then
    withdraw(id)
  elseif lane == LANES.bulk then
    call('ZADD', lane.turns, last_turn() + 1, id)
  end
  if not n then
    return nil
  elseif n == CLOSING then
    return lease(batch, n, '')
  end
  local head = call('HGET', batch.keys.inputs, n .. ':head')
  if not head then
    erase(id, batch) -- Redis lost part of the batch; readers must learn of it, not wait for ever
    return nil
  end
  return lease(batch, n, head)
end

local function catch_up(id)
  local batch = call('HGET', keys_of(id).record, 'behind') == '1' and load(id)
  if batch and not batch.ended_at then
    advance(batch)
    renew(batch)
    return true
  end
end

go_on_even_if_full()
local claim
for _ = 1, MOST_TURNS do
  local id = call('ZRANGE', lane.turns, 0, 0)[1]
  if not id or catch_up(id) then
    break
  end
  claim = take_turn(id)
  if claim then
    break
  end
end
if call('EXISTS', lane.turns) == 1 then
  wake(lane, 2)
end
return claim
