-- Keeps the line counts of the spans of one file, from which each span learns its first row.
-- Arguments: id, the chunk that starts the file, the chunk that asks, and optionally a chunk and its lines.
-- Returns: nil if the asking chunk is no longer wanted; or the first chunk that has no count yet and, if
-- that is not before the asking one, the lines before the asking one.
local id, first, asking, counted, lines = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
local ADDED_AT_ONCE = 300
local keys = keys_of(id)
go_on_even_if_full()
if call('HEXISTS', keys.leases, asking) == 0 or call('EXISTS', keys.inputs) == 0 then
  return nil
end
if counted then
  call('HSET', keys.inputs, counted .. ':lines', lines)
end

local function lines_before(n)
  if n == first then
    return 0
  end
  return tonumber(call('HGET', keys.inputs, n .. ':before'))
end

local reached = tonumber(call('HGET', keys.inputs, first .. ':counted')) or first
local sum = lines_before(reached)
for _ = 1, ADDED_AT_ONCE do
  local count = reached < asking and call('HGET', keys.inputs, reached .. ':lines')
  if not count then
    break
  end
  reached, sum = reached + 1, sum + count
  call('HSET', keys.inputs, reached .. ':before', sum, first .. ':counted', reached)
end
if reached < asking then
  return { reached }
end
return { reached, lines_before(asking) }
