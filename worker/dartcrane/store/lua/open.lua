-- Records a new batch, unless its key already names one.
-- Arguments: id, kind (stored, streamed or single), retention, chunk size, output as JSON, and then the
-- name, the key's alias and the folder's reservation, each of which may be ''.
-- Returns: a verdict, the id to upload to, its chunks so far, and the chunk size and the number of worker
-- processes that its input is cut for.
local id, kind, retention, chunk_bytes, output, name, alias, reservation = unpack(ARGV)

if alias ~= '' and call('EXISTS', alias) == 1 then
  local earlier_id, earlier_bytes, processes = unpack(call('HMGET', alias, 'id', 'chunk_bytes', 'processes'))
  local earlier, refusal, is_newer = load(earlier_id)
  if is_newer then
    return refusal
  elseif earlier and (earlier.output or '{}') ~= output then
    return { 'conflict' }
  elseif earlier then
    return { 'accepted', earlier_id, earlier.chunks, earlier_bytes, processes or 0 }
  end
end

local holder = reservation ~= '' and call('GET', reservation)
if holder and holder ~= id then
  return { 'taken' }
end

local processes = count_processes()
local record = keys_of(id).record
if call('EXISTS', record) == 0 then
  call('HSET', record, 'version', FORMAT_VERSION, 'kind', kind, 'state', 'receiving', 'retention', retention,
    'output', output, 'created_at', now, 'chunks', 0, 'sent', 0, 'ready', 0, 'total', 0)
  local batch = load(id)
  if name ~= '' then
    set(batch, 'name', name)
  end
  if alias ~= '' then
    call('HSET', alias, 'id', id, 'chunk_bytes', chunk_bytes, 'processes', processes)
    set(batch, 'alias', alias)
  end
  if reservation ~= '' then
    call('SET', reservation, id)
    set(batch, 'reservation', reservation)
    set(batch, 'has_folder', 1)
  end
  if kind ~= 'single' then
    write_shared('ZADD', KEY.BATCHES, now, id)
    call('ZREMRANGEBYRANK', KEY.BATCHES, 0, -1001)
  end
  renew(batch)
end
return { 'accepted', id, 0, chunk_bytes, processes }
