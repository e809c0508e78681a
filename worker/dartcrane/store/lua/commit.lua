-- Finishes chunk N, whose outcomes the same transaction has just put in `outcomes`. The first writer wins.
-- Arguments: N, its tally as JSON, the lines that held no job, the worker's name.
-- Returns: the chunks to publish, and 1 if this ends a listed batch.
local n, tally, blank_lines, worker = unpack(ARGV, 3)
if not batch or call('HDEL', leases, n) == 0 then
  if call('HEXISTS', outcomes, n .. ':tally') == 0 then
    call('HDEL', outcomes, n)
  end
  return { {}, 0 }
end

call('HSET', outcomes, n .. ':tally', tally)
call('HDEL', inputs, n, n .. ':head')
call('ZREM', backlog, id .. ':' .. n)
set('total', batch.total - blank_lines)
local counts = cjson.decode(tally)
for _, name in ipairs({ 'scored', 'rejected', 'mismatched' }) do
  call('HINCRBY', service, name, counts[name])
end
call('HINCRBY', service, 'jobs:' .. worker, counts.scored + counts.rejected)
keep_for(service, LONG)

-- Outcomes are read in order, so a chunk is counted once all before it are finished too.
local was_ready = batch.ready
local next_tally = call('HGET', outcomes, batch.ready .. ':tally')
while next_tally do
  for name, count in pairs(cjson.decode(next_tally)) do
    call('HINCRBY', record, name, count)
  end
  set('ready', batch.ready + 1)
  next_tally = call('HGET', outcomes, batch.ready .. ':tally')
end
if batch.ready == batch.chunks then
  call('ZREM', active, id)
end
if batch.ready == batch.chunks and batch.sealed_at then
  finish('done')
elseif batch.ready > was_ready then
  announce()
end

local chunks = dispatch()
renew()
return { chunks, batch.ended_at and batch.kind ~= 'single' and 1 or 0 }
