-- Reads the whole service.
-- Arguments: how many batches and workers to list at most.
-- Returns: its figures as JSON, the ids of the latest batches and of some with work left, and the names and
-- details of live workers.
local most = tonumber(ARGV[1])

local function number(key, field)
  return tonumber(call('HGET', key, field)) or 0
end

local oldest = tonumber(call('ZRANGE', KEY.BACKLOG, 0, 0, 'WITHSCORES')[2]) or now
local figures = {
  backlog_chunks = call('ZCARD', KEY.BACKLOG),
  backlog_jobs = number(KEY.UNFINISHED, 'jobs'),
  oldest_waiting_ms = math.max(now - oldest, 0),
  worker_count = count_live_workers(),
  worker_processes = 0,
}
if figures.worker_count > 0 then
  figures.worker_processes = count_processes()
end
for _, total in ipairs({ 'scored', 'rejected', 'mismatched', 'recoveries' }) do
  figures[total] = number(KEY.SERVICE, total)
end

local latest = call('ZRANGE', KEY.BATCHES, 0, most - 1, 'REV')
local unfinished = call('HRANDFIELD', KEY.UNFINISHED, most)
local workers = {}
for _, name in ipairs(call('ZRANGE', KEY.WORKERS, now, now + HEARTBEAT_LASTS, 'BYSCORE', 'LIMIT', 0, most)) do
  workers[#workers + 1] = { name, call('HGET', KEY.FLEET, 'worker:' .. name) }
end
return { cjson.encode(figures), latest, unfinished, workers }
