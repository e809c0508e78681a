-- Closes the upload. Only now is the batch whole.
-- Arguments: id, the number of chunks sent, '1' if the batch is small enough to go before the others.
-- Returns: a verdict.
local id, chunks, is_small = ARGV[1], tonumber(ARGV[2]), ARGV[3] == '1'
local batch, refusal, is_newer = load(id)
if is_newer then
  return refusal
elseif not batch then
  return 'lost'
elseif batch.ended_at and not batch.sealed_at then
  return batch.state
elseif batch.chunks < chunks then
  return 'lost'
elseif batch.chunks > chunks then
  return 'conflict'
elseif batch.sealed_at then
  return 'accepted'
end

set(batch, 'sealed_at', now)
if batch.started_at then
  set(batch, 'state', 'running')
else
  set(batch, 'state', 'queued')
end
report(batch, 'accepted')
if is_small and has_work_to_claim(batch) then
  set(batch, 'small', 1)
  offer(batch, false)
end
finish_if_whole(batch)
renew(batch)
return 'accepted'
