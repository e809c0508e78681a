-- Adds chunk N, whose rows the same transaction has just put in `inputs`. Rows never pass through
-- Lua, which would copy and hash them.
-- Arguments: N, its head, its line count, its digest or ''.
-- Returns: a verdict, the chunks to publish, and the window.
local n, head, lines, digest = tonumber(ARGV[3]), unpack(ARGV, 4)

local function append()
  if not batch or n > batch.chunks then
    return batch and batch.state == 'cancelled' and 'cancelled' or 'lost'
  elseif n < batch.chunks then
    return (digest == '' or digest == call('LINDEX', digests, n)) and 'accepted' or 'conflict'
  elseif batch.state ~= 'receiving' then
    return batch.sealed_at and 'conflict' or 'cancelled'
  end
  call('HSET', inputs, n .. ':head', head)
  if digest ~= '' then
    call('RPUSH', digests, digest)
  end
  set('chunks', n + 1)
  set('total', batch.total + lines)
  call('HDEL', record, 'no_room_until')
  call('ZADD', backlog, now, id .. ':' .. n)
  call('ZADD', active, 'NX', now + 1000, id)
  keep_for(backlog, LONG)
  keep_for(active, LONG)
  return 'accepted'
end

local verdict = append()
if call('HEXISTS', inputs, n .. ':head') == 0 then
  call('HDEL', inputs, n)
end
local chunks = {}
if verdict == 'accepted' and not batch.ended_at then
  chunks = dispatch()
  renew()
end
return { verdict, chunks, window() }
