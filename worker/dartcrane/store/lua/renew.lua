-- Extends the lease on chunk N, and notes how its worker is getting on.
-- Arguments: id, N, how long a lease lasts, what it waits for (room, storage or ''), the bytes that it has
-- read in place, the worker's name, the jobs that it has scored since it last said.
-- Returns: nil if the chunk is no longer wanted, or else the number of readable chunks.
local id, n, lease_lasts, waits_for, bytes_read, worker, jobs = unpack(ARGV)
go_on_even_if_full()
local batch = load(id)
if not batch or call('HEXISTS', batch.keys.leases, n) == 0 then
  return nil
end
write_shared('ZADD', KEY.LEASES, now + lease_lasts, chunk_name(id, n))
call('ZREM', batch.keys.retries, n)
if waits_for ~= '' then
  set(batch, 'no_' .. waits_for .. '_until', now + WAIT_SHOWS_FOR)
end
note_bytes_read(batch, n, tonumber(bytes_read))
credit(worker, jobs)
return batch.ready
