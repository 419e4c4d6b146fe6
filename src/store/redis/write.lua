-- `Store.write`: accepts, appends, renews, settles, counts fetches and claims, in that order. It may touch any key.

local request, ids = Call.request, {}
local accept, settle = request.accept, request.settle
for _, given in ipairs({accept.ids, settle.ids}) do
  for at = 1, #given do ids[#ids + 1] = given[at] end
end
for _, items in ipairs({request.renew, request.append}) do
  for _, item in ipairs(items) do
    if not item.journal then ids[#ids + 1] = item.id end
  end
end
Hash.preload(Layout.operations, ids)

-- For `keepAfterFetch`: the result's time is cut short once every submit has fetched it.
local function countFetch(fetch)
  local op = Operation.get(fetch.id)
  if not op or op.status ~= 'succeeded' or op.unfetched == 0 then return end
  op.unfetched = (op.unfetched or 1) - 1
  -- One with no `keptUntil` is overdue already, and only a pin keeps it.
  if op.unfetched > 0 or not op.keptUntil then return Operation.save(op) end
  Operation.keepUntil(op, math.min(op.keptUntil, Call.now + fetch.keepForMs))
end

local function applyAppends(appends)
  local answers = {}
  if request.hasSideAppends then SideJournals.prepare(appends) end
  for at, append in ipairs(appends) do
    answers[at] = (append.journal and SideJournals.append or Append.apply)(append, request.outOfMemory)
    -- A refusal may be due to what another connection wrote a moment ago.
    if type(answers[at]) == 'string' then Commit.mustWrite = true end
  end
  return answers
end

-- `given` is a success's result, or else the rest of a settlement.
local function applyVerdict(id, fence, given)
  if PlainAttempts.succeed(id, fence, given) then return 'applied' end
  local settlement = type(given) == 'table' and given or {verdict = {kind = 'succeed', result = given}}
  settlement.id, settlement.fence = id, fence
  return Leases.settle(settlement)
end

local written = {now = Call.now, tasks = {}, accepted = {}, renewed = {}, settled = {}, claimed = {}}
-- A process of version 1 would take the mark and what follows it for the caller's input.
if request.hasMarkedInputs then Call.version = 2 end
local submission
for at, id in ipairs(accept.ids) do
  submission = accept.settings[at] or submission
  submission.id, submission.input = id, accept.inputs[at]
  -- A repeat may find what another connection wrote a moment ago.
  Commit.mustWrite = true
  if not written.tasks[submission.task] then
    local task = Tasks.state(submission.task)
    written.tasks[submission.task] = {running = task.running, meanRunMs = task.meanRunMs, paused = task.paused or nil}
  end
  written.accepted[at] = Accept.submission(submission, request.outOfMemory)
end
if request.append then written.appended = applyAppends(request.append) end
for at, renewal in ipairs(request.renew) do written.renewed[at] = Leases.renew(renewal) end
for at, verdict in ipairs(settle.verdicts) do
  written.settled[at] = applyVerdict(settle.ids[at], settle.fences[at], verdict)
end
for _, fetch in ipairs(request.fetched or {}) do countFetch(fetch) end
FollowUps.acceptPending()
if request.claim then
  written.claimed, written.claimAgainInMs = Claim.work(request.claim)
  -- A claim fails overdue operations, which may have follow-ups.
  FollowUps.acceptPending()
elseif #settle.ids > 0 then
  -- A place under maxRunning may have come free, and this process is not taking it.
  Commit.hints.work = true
end
written.followedUp, written.closedGroups = FollowUps.acceptedAny, Commit.closedGroups
written.gateDueInMs, written.expired = Commit.gateDueInMs, Commit.expired
return Commit.answer(written)
