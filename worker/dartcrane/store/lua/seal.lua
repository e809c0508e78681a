-- Closes the upload. Only now is the batch whole.
-- Arguments: the number of chunks sent. Returns: a verdict.
if not batch then
  return 'lost'
elseif batch.state == 'cancelled' and not batch.sealed_at then
  return 'cancelled'
elseif batch.chunks ~= tonumber(ARGV[3]) then
  return batch.chunks < tonumber(ARGV[3]) and 'lost' or 'conflict'
elseif batch.state == 'receiving' then
  set('sealed_at', now)
  set('state', batch.started_at and 'running' or 'queued')
  if batch.ready == batch.chunks then
    finish('done')
  end
  renew()
end
return 'accepted'
