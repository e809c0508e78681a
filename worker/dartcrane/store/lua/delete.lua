-- Frees all that the batch holds.
-- Arguments: '1' to spare a batch whose upload is complete.
if not batch then
  return unknown()
elseif not (ARGV[3] == '1' and batch.sealed_at) then
  erase()
end
