-- Reads the batch. One that is unfinished is also kept from expiring under its user, and put back in any
-- shared key that Redis has lost.
-- Arguments: id. Returns: the record's fields, the time, and the number of live workers.
local id = ARGV[1]
local batch, refusal = load(id)
if not batch then
  return refusal
end

-- Returns false if Redis has lost part of the batch itself.
local function look_after()
  if batch.sealed_at and batch.expires_at - now < lifetime(batch) / 2 then
    renew(batch)
  end
  local awaited
  if batch.ready < batch.sent and batch.behind ~= 1 then
    awaited = batch.ready
  elseif batch.sealed_at and batch.ready == batch.chunks then
    awaited = CLOSING
  end
  if awaited and call('HEXISTS', batch.keys.leases, awaited) == 0 then
    return false
  elseif awaited and not call('ZSCORE', batch.keys.retries, awaited) then
    retry_unless_leased(batch, awaited)
  end
  local has_turn = call('ZSCORE', KEY.BULK_TURNS, id) or call('ZSCORE', KEY.SMALL_TURNS, id)
  local sits_out = (batch.no_storage_until or 0) > now
  if has_work_to_claim(batch) and not has_turn and not sits_out then
    offer(batch, false)
  end
  return true
end

if not batch.ended_at and not look_after() then
  erase(id, batch)
  return redis.error_reply('UNKNOWN ' .. id)
end
return { call('HGETALL', batch.keys.record), now, count_live_workers() }
