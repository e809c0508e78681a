-- Finds the batches that there is no more waiting for.
-- Arguments: pairs of an id and the readable outcomes that the caller knows of, or '' to wait for the end.
-- Returns: the ids of those that have more outcomes, have ended, or are gone.
local changed = {}
for place = 1, #ARGV, 2 do
  local id, seen = ARGV[place], tonumber(ARGV[place + 1])
  local fields = call('HMGET', keys_of(id).record, 'state', 'ended_at', 'scored', 'rejected')
  local state, ended_at, scored, rejected = unpack(fields)
  local readable = (tonumber(scored) or 0) + (tonumber(rejected) or 0)
  if not state or ended_at or (seen and seen ~= readable) then
    changed[#changed + 1] = id
  end
end
return changed
