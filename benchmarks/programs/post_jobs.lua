-- For wrk: posts the jobs of one file in turn, and holds each response against the answers in another.
local requests, answers, threads, sent = {}, {}, {}, 0
right, wrong = 0, 0 -- global, so that `done` can read them

function setup(thread)
  table.insert(threads, thread)
end

function init(files)
  for job in io.lines(files[1]) do
    table.insert(requests, wrk.format('POST', nil, { ['Content-Type'] = 'application/json' }, job))
  end
  for answer in io.lines(files[2]) do
    table.insert(answers, answer)
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, _, body)
  local number, result = body:match('"id":"j(%d+)".*"result":(%-?%d+)')
  if status == 200 and number and answers[number + 1] == result then
    right = right + 1
  else
    wrong = wrong + 1
  end
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  print(threads[1]:get('right'), threads[1]:get('wrong') + failed, summary.duration / 1e6)
end
