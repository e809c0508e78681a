-- Adds chunks from number N on. If a chunk has rows, it comes alone, and the same transaction has just put
-- them in `inputs`: rows never pass through Lua, which would copy and hash them.
-- Arguments: id, N, and for each chunk its head, its lines, its bytes in place, and its digest or ''.
-- Returns: a verdict, and the number of worker processes.
local id, first = ARGV[1], tonumber(ARGV[2])
local batch, refusal, is_newer = load(id)
if is_newer then
  return refusal
end
local inputs = keys_of(id).inputs

-- A chunk that the batch has already is only compared.
local function judge(n, digest)
  if not batch then
    return 'lost'
  elseif n < batch.chunks then
    if digest == '' or digest == call('LINDEX', batch.keys.digests, n) then
      return 'repeated'
    end
    return 'conflict'
  elseif batch.sealed_at then
    return 'conflict'
  elseif batch.ended_at then
    return batch.state
  elseif n > batch.chunks then
    return 'lost'
  end
  return 'new'
end

local verdict, lines, bytes, added = 'accepted', 0, 0, 0
for place = 3, #ARGV, 4 do
  local n = first + (place - 3) / 4
  local head, its_lines, its_bytes, digest = unpack(ARGV, place, place + 3)
  local finding = judge(n, digest)
  if finding == 'new' then
    call('HSET', inputs, n .. ':head', head)
    call('ZADD', KEY.BACKLOG, now, chunk_name(id, n))
    if digest ~= '' then
      call('RPUSH', batch.keys.digests, digest)
    end
    batch.chunks = n + 1
    lines, bytes, added = lines + its_lines, bytes + its_bytes, added + 1
  elseif finding ~= 'repeated' then
    verdict = finding
    break
  end
end

if call('HEXISTS', inputs, first .. ':head') == 0 then
  call('HDEL', inputs, first)
end
if added > 0 then
  set(batch, 'chunks', batch.chunks)
  add(batch, 'total', lines)
  add(batch, 'bytes_in_place', bytes)
  call('HDEL', batch.keys.record, 'no_room_until')
  call('PEXPIRE', KEY.BACKLOG, MONTH)
  update_share(batch)
  offer(batch, false)
end
if batch and not batch.ended_at then
  renew(batch)
end
return { verdict, count_processes() }
