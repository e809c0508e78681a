-- Stops the work. The outcomes that can be read stay.
-- Arguments: id, and why the batch has failed or, to cancel it, ''.
-- Returns: 1 if `discard.lua` has work left.
local id, failure = unpack(ARGV)
go_on_even_if_full()
local batch, refusal = load(id)
if not batch then
  return refusal
elseif batch.ended_at then
  return 0
end
if failure == '' then
  finish(batch, 'cancelled')
else
  fail(batch, failure)
end
renew(batch)
return call('EXISTS', KEY.DISCARDS)
