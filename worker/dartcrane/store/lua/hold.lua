-- Keeps an idle upload from expiring, and checks that Redis still has all that was sent.
-- Arguments: '1' if it is waiting for room in Redis, the chunks sent, '1' if it was sealed.
if not batch or batch.chunks < tonumber(ARGV[4]) or (ARGV[5] == '1' and not batch.sealed_at) then
  return unknown()
end
if ARGV[3] == '1' then
  set('no_room_until', now + 2000)
end
renew()
