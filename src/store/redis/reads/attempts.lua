-- `Store.attempts`: reads `attempts:ID`, and adds the operation's running or successful attempt.

local attempts = {}
for at, stored in ipairs(redis.call('LRANGE', Layout.attemptsKey(Call.request.id), 0, -1)) do
  local attempt, worker, startedAt, finishedAt, failure = unpack(cmsgpack.unpack(stored))
  attempts[at] = {attempt = attempt, worker = worker, startedAt = startedAt, finishedAt = finishedAt, error = failure}
end
local op = Operation.get(Call.request.id)
if op and op.fence then
  local latest = {attempt = op.attempt, worker = op.worker, startedAt = op.startedAt, finishedAt = op.finishedAt}
  attempts[#attempts + 1] = latest
end
return Call.answer(attempts)
