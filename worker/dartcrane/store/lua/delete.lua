-- Frees all that the batch holds.
-- Arguments: id, '1' to spare a batch whose upload is complete.
-- Returns: 1 if `discard.lua` has work left.
local id, unless_whole = ARGV[1], ARGV[2] == '1'
go_on_even_if_full()
local batch, refusal = load(id)
if not batch then
  return refusal
elseif unless_whole and batch.sealed_at then
  return 0
end
erase(id, batch)
if batch.kind == 'stored' or not batch.ended_at then -- a stream that was read to its end is no news
  report(batch, 'deleted')
end
return call('EXISTS', KEY.DISCARDS)
