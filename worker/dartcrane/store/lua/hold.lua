-- Keeps an idle upload from expiring, and checks that Redis still has all that was sent.
-- Arguments: id, '1' if it is waiting for room in Redis, the chunks sent, '1' if it was sealed.
local id, wants_room, chunks, was_sealed = ARGV[1], ARGV[2] == '1', tonumber(ARGV[3]), ARGV[4] == '1'
go_on_even_if_full()
local batch, refusal = load(id)
if not batch then
  return refusal
elseif batch.chunks < chunks or (was_sealed and not batch.sealed_at) then
  return redis.error_reply('UNKNOWN ' .. id)
end
if wants_room then
  set(batch, 'no_room_until', now + WAIT_SHOWS_FOR)
end
renew(batch)
