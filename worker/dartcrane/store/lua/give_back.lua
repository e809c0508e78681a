-- Gives up chunk N because its storage does not answer. That is no attempt. The batch sits out its turns
-- until the lease runs out, so that it holds up no other.
-- Arguments: id, N.
local id, n = unpack(ARGV)
local PAUSE = 1000
go_on_even_if_full()
local batch = load(id)
local attempts = batch and tonumber(call('HGET', batch.keys.leases, n))
if attempts then
  call('HSET', batch.keys.leases, n, math.max(attempts - 1, 0))
  write_shared('ZADD', KEY.LEASES, now + PAUSE, chunk_name(id, n))
  set(batch, 'no_storage_until', now + PAUSE + WAIT_SHOWS_FOR)
  withdraw(id)
end
