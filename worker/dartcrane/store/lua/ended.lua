-- Finds the batches that there is no more waiting for. Not a batch script.
-- KEYS: their records. Returns: the places, from 0, of those that have ended or are gone.
local places = {}
for place, record in ipairs(KEYS) do
  local fields = redis.call('HMGET', record, 'state', 'ended_at')
  if not fields[1] or fields[2] then
    places[#places + 1] = place - 1
  end
end
return places
