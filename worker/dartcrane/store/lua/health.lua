-- Arguments: a host. Returns: 1 if a worker there has a heartbeat. It writes, so a replica refuses it.
go_on_even_if_full()
local alive_until = tonumber(call('ZSCORE', KEY.HOSTS, ARGV[1])) or 0
if now <= alive_until and alive_until <= now + HEARTBEAT_LASTS then
  return 1
end
return 0
