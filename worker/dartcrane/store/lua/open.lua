-- Records a new batch, unless its key already names one.
-- Arguments: kind (stored, streamed or single), retention, chunk size, the key's alias or ''.
-- Returns: the id to upload to, the chunk size that its upload began with, and the chunks that it has.
local kind, retention, chunk_bytes, alias = unpack(ARGV, 3)
local earlier = alias ~= '' and call('HMGET', alias, 'id', 'chunk_bytes')
if earlier and earlier[1] then
  local version, chunks = unpack(call('HMGET', record:sub(1, -#id - 1) .. earlier[1], 'version', 'chunks'))
  if version and tonumber(version) > tonumber(ARGV[2]) then
    return redis.error_reply('NEWER ' .. earlier[1])
  elseif version then
    return { earlier[1], earlier[2], chunks }
  end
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
return { id, chunk_bytes, 0 }
