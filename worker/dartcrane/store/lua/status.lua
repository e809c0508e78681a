-- Reads the batch, and keeps one that waits for workers from expiring under its user.
-- Returns: the record's fields, the time, and the live workers.
if not batch then
  call('ZREM', batches, id)
  return unknown()
end
if batch.ready < batch.chunks and not batch.ended_at then
  if not call('ZSCORE', active, id) then
    call('ZADD', active, now, id)
    keep_for(active, LONG)
  end
  if batch.sealed_at and batch.expires_at - now < lifetime() / 2 then
    renew()
    keep_for(active, LONG)
    keep_for(backlog, LONG)
  end
end
local fleet = call('HMGET', service, 'alive_until', 'workers')
return { call('HGETALL', record), now, now < (tonumber(fleet[1]) or 0) and tonumber(fleet[2]) or 0 }
