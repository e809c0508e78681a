-- The work that is left in the whole service, kept up to date so that reading it costs nothing.

local DISCARDED_AT_ONCE = 1000
local USUAL_JOB_BYTES = 100

local function jobs_left(batch)
  local finished = (batch.scored or 0) + (batch.rejected or 0)
  local unread = (batch.bytes_in_place or 0) - (batch.bytes_finished or 0)
  local job_bytes = USUAL_JOB_BYTES
  if batch.jobs_in_place then
    job_bytes = math.max(batch.bytes_finished, 1) / batch.jobs_in_place
  end
  return batch.total - finished + math.ceil(unread / job_bytes)
end

-- A batch's share is kept outside its record too, so that it can be taken back once that has expired.
local function share_of(id)
  local share = call('HGET', KEY.UNFINISHED, id) or '0 0 0'
  local ready, chunks, jobs = share:match('(%d+) (%d+) (%-?%d+)')
  return tonumber(ready), tonumber(chunks), tonumber(jobs)
end

local function set_share(id, ready, chunks, jobs)
  local _, _, jobs_before = share_of(id)
  if ready < chunks then
    call('HSET', KEY.UNFINISHED, id, string.format('%d %d %d', ready, chunks, jobs))
  else
    call('HDEL', KEY.UNFINISHED, id)
    jobs = 0
  end
  write_shared('HINCRBY', KEY.UNFINISHED, 'jobs', jobs - jobs_before)
  if call('HLEN', KEY.UNFINISHED) == 1 then
    call('DEL', KEY.UNFINISHED)
  end
end

local function update_share(batch)
  set_share(batch.id, batch.ready, batch.chunks, jobs_left(batch))
end

-- Takes chunks out of the backlog, and leaves for later what would block Redis.
local function discard(id, first, chunks)
  local names = {}
  for n = first, math.min(first + DISCARDED_AT_ONCE, chunks) - 1 do
    names[#names + 1] = chunk_name(id, n)
  end
  if #names > 0 then
    call('ZREM', KEY.BACKLOG, unpack(names))
  end
  if first + #names < chunks then
    write_shared('LPUSH', KEY.DISCARDS, string.format('%s %d %d', id, first + #names, chunks))
  end
end

-- Goes on with what `discard` left. Returns 1 if more is left.
local function discard_more()
  local run = call('LPOP', KEY.DISCARDS)
  if run then
    local id, first, chunks = run:match('(%x+) (%d+) (%d+)')
    discard(id, tonumber(first), tonumber(chunks))
  end
  return call('EXISTS', KEY.DISCARDS)
end

-- `batch` is nil if the record is gone.
local function drop_unfinished(id, batch)
  local keys = keys_of(id)
  call('UNLINK', keys.inputs, keys.leases, keys.retries)
  withdraw(id)
  local ready, chunks = share_of(id)
  if batch then
    ready, chunks = batch.ready, batch.chunks
  end
  if ready < chunks then
    set_share(id, 0, 0, 0)
    discard(id, ready, chunks)
  end
end

local function erase(id, batch)
  drop_unfinished(id, batch)
  local keys = keys_of(id)
  call('UNLINK', keys.record, keys.outcomes, keys.events, keys.digests)
  call('ZREM', KEY.BATCHES, id)
  if batch and batch.alias then
    call('DEL', batch.alias)
  end
  if batch and batch.reservation then
    call('DEL', batch.reservation)
  end
end
