-- Starts work on chunk N. Claims are counted before the work, since it may kill the worker.
-- Arguments: N.
-- Returns: the chunk's head, its claims so far, and 1 if this starts a listed batch; nil if there is nothing to do.
local n = ARGV[3]
local lease = batch and call('HGET', leases, n)
if not lease then
  return nil
end
lease = cjson.decode(lease)
if lease.claimed and now < lease.due then
  return nil
end
local head = call('HGET', inputs, n .. ':head')
if not head or call('HEXISTS', inputs, n) == 0 then
  erase() -- Redis lost part of the batch; readers must learn of it, not wait for ever
  return nil
end

lease.claimed, lease.claims = true, lease.claims + 1
lease_out(n, lease)
if lease.sent_at > (tonumber(call('HGET', service, 'taken_up_to')) or 0) then
  call('HSET', service, 'taken_up_to', lease.sent_at)
  keep_for(service, LONG)
end
local starts = not batch.started_at
if starts then
  set('started_at', now)
  set('state', batch.state == 'queued' and 'running' or batch.state)
end
return { head, lease.claims, starts and batch.kind ~= 'single' and 1 or 0 }
