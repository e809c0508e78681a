-- Stops the work. The outcomes that can be read stay.
if not batch then
  return unknown()
elseif not batch.ended_at then
  drop_unfinished()
  finish('cancelled')
  renew()
end
