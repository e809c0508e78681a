-- Records a new batch, unless its key already names one.
-- Arguments: kind (stored, streamed or single), retention, chunk size, the key's alias or ''.
-- Returns: the id to upload to, and the chunk size that its upload began with.
local kind, retention, chunk_bytes, alias = unpack(ARGV, 3)
local earlier = alias ~= '' and call('HMGET', alias, 'id', 'chunk_bytes')
local version = earlier and earlier[1] and call('HGET', record:sub(1, -#id - 1) .. earlier[1], 'version')
if version then
  return tonumber(version) > tonumber(ARGV[2]) and redis.error_reply('NEWER ' .. earlier[1]) or earlier
end
if not batch then
  call('HSET', record, 'version', ARGV[2], 'kind', kind, 'state', 'receiving', 'retention', retention,
    'created_at', now, 'chunks', 0, 'sent', 0, 'ready', 0, 'total', 0)
  if alias ~= '' then
    call('HSET', alias, 'id', id, 'chunk_bytes', chunk_bytes)
    call('HSET', record, 'alias', alias)
  end
  if kind ~= 'single' then
    call('ZADD', batches, now, id)
    call('ZREMRANGEBYRANK', batches, 0, -1001)
    keep_for(batches, LONG + tonumber(retention))
  end
  load()
  renew()
end
return { id, chunk_bytes }
