-- Takes the outcomes of a batch of single jobs, if they are ready, and deletes the batch.
-- Arguments: id. Returns: the outcomes, or nil.
local id = ARGV[1]
local batch, refusal = load(id)
if not batch then
  return refusal
elseif not batch.ended_at then
  return nil
end
local outcomes = call('HGET', batch.keys.outcomes, 0)
erase(id, batch)
return outcomes or redis.error_reply('UNKNOWN ' .. id)
