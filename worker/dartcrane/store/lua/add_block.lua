-- Keeps a block of chunk N's outcomes, which the same transaction has just put in `outcomes`. Every attempt
-- cuts the same blocks, and the first writer wins.
-- Arguments: id, N, the block's field, its tally as JSON.
local id, n, field, tally = unpack(ARGV)
local batch = load(id)
if batch and call('HEXISTS', batch.keys.leases, n) == 1 then
  call('HSETNX', batch.keys.outcomes, field .. ':tally', tally)
  call('PEXPIREAT', batch.keys.outcomes, batch.expires_at)
else
  remove_unless_counted(id, field)
end
