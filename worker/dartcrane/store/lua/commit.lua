-- Finishes chunk N. Its outcomes are in a part, in blocks, or were just put in `outcomes` by the same
-- transaction. The first writer wins.
-- Arguments: id, N, its tally as JSON, the lines and the bytes in place that it was added with, the worker's
-- name, the jobs that it has scored since it last said, and why the batch fails after this chunk or ''.
local id, n, tally, lines, bytes, worker, jobs, failure = unpack(ARGV)
call('ZREM', KEY.LEASES, chunk_name(id, n))
local batch = load(id)
if not batch or call('HDEL', batch.keys.leases, n) == 0 then
  remove_unless_counted(id, n)
  return
end
if tonumber(n) == CLOSING then
  finish(batch, 'done')
  renew(batch)
  return
end

local counts = cjson.decode(tally)
local finished = counts.scored + counts.rejected
call('HSET', batch.keys.outcomes, n .. ':tally', tally)
if failure ~= '' then
  call('HSET', batch.keys.outcomes, n .. ':failure', failure)
end
add(batch, 'total', finished - lines)
if tonumber(bytes) > 0 then
  note_bytes_read(batch, n, tonumber(bytes))
  add(batch, 'bytes_finished', tonumber(bytes))
  add(batch, 'jobs_in_place', finished)
end
call('HDEL', batch.keys.inputs, n, n .. ':head', n .. ':read')
call('ZREM', batch.keys.retries, n)
call('ZREM', KEY.BACKLOG, chunk_name(id, n))

for _, name in ipairs({ 'scored', 'rejected', 'mismatched' }) do
  if counts[name] > 0 then
    write_shared('HINCRBY', KEY.SERVICE, name, counts[name])
  end
end
credit(worker, jobs)
advance(batch)
-- If another attempt gave this chunk back, the batch was sitting out until the lease that has just ended.
if batch.no_storage_until and not batch.ended_at and has_work_to_claim(batch) then
  offer(batch, false)
end
renew(batch)
