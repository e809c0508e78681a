-- Finds the batch's overdue chunks.
-- Returns: the chunks to publish again, and those to publish for the first time.
if not batch or (batch.ready < batch.sent and not batch.ended_at and call('EXISTS', leases) == 0) then
  erase() -- it expired, or Redis lost part of it
  return { {}, {} }
elseif batch.ended_at then
  return { {}, {} }
end

-- The queue is first in, first out. A message that may still be waiting in it is not lost, however old.
local queue_is_empty = call('LLEN', queue) == 0
local taken_up_to = tonumber(call('HGET', service, 'taken_up_to')) or 0
local overdue, held = {}, call('HGETALL', leases)
for i = 1, #held, 2 do
  local lease = cjson.decode(held[i + 1])
  if lease.due <= now and (lease.claimed or queue_is_empty or lease.sent_at < taken_up_to) then
    lease_out(held[i], { sent_at = now, sends = lease.sends + 1, claims = lease.claims })
    overdue[#overdue + 1] = tonumber(held[i])
  end
end
if #overdue > 0 then
  call('HINCRBY', service, 'recoveries', #overdue)
  keep_for(service, LONG)
end
call('ZADD', active, 'XX', now + 400, id)
local fresh = dispatch()
if #fresh > 0 then
  renew()
end
return { overdue, fresh }
