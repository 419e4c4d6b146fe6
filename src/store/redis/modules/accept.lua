-- Accepts one `Submission`: finds the operation that it repeats or shares, or creates one. It reads `queued`, and
-- changes the operation, its bindings and `follow-ups`.

local function refuse(reason, by) return {kind = 'refused', reason = reason, by = by} end

-- Returns the operation that a key or a number is bound to, or nil and a refusal.
local function findRepeat(binding, submission, by)
  if not binding then return nil end
  local op = Operation.boundTo(binding)
  if not op then return nil, refuse('already_processed', by) end
  if binding.fingerprint ~= submission.fingerprint then return nil, refuse('idempotency_mismatch', by) end
  return op
end

local function isFull(submission)
  if not submission.maxQueued then return false end
  return (Hash.get(Layout.queuedCounts, Text.join(submission.task, submission.tenant)) or 0) >= submission.maxQueued
end

local function streamOf(op, order) return order and Text.join(op.tenant, order.stream) end

local function setOrder(op, order)
  op.stream, op.serial, op.block = streamOf(op, order), order and order.serial, order and order.block
end

-- For an operation that is being created or reopened.
local function setGatesAndFolder(op, submission)
  if submission.gates or (op.flow and op.flow.gates) then Operation.flow(op).gates = submission.gates end
  if submission.folder then Operation.keepFolder(op, submission.folder) end
end

-- For an operation that is found by its id.
local function addTags(op, given)
  -- The list is copied, since children that were created together share theirs.
  local tags = {unpack(op.flow and op.flow.tags or {})}
  local had = #tags
  for _, tag in ipairs(given) do
    if #tags < Constants.MAX_TAGS and not Operation.hasTag(op, tag) then tags[#tags + 1] = tag end
  end
  if #tags == had then return end
  Operation.flow(op).tags = tags
  Indexes.save(op)
end

local function create(submission, origin)
  local op = {
    id = submission.id, seq = Commit.nextNumber(), tenant = submission.tenant, task = submission.task,
    priority = submission.priority, status = 'queued', attempt = 0, failures = 0, createdAt = Call.now,
  }
  -- The parent's own flow has raised the schema's version already. `first` is listed so that the table need not grow.
  if origin then op.flow = {parent = origin.parent, lineage = origin.lineage, held = origin.holds, first = nil} end
  if submission.order then setOrder(op, submission.order) end
  if submission.gates or submission.folder then setGatesAndFolder(op, submission) end
  if submission.tags then Operation.flow(op).tags = submission.tags end
  if op.flow then Indexes.save(op) end
  Operation.setPayload(op, 'input', submission.input)
  Queue.enter(op, submission.terms, submission.delayMs)
  Commit.created[#Commit.created + 1] = op
  return op
end

local function hasInput(op, input)
  return (op.input or redis.call('HGET', Layout.payloadKeys.input, op.id)) == Call.textOf(input)
end

local function reopen(op, submission)
  setGatesAndFolder(op, submission)
  if submission.ifExists == 'retry' then return Endings.reopen(op, submission.terms) end
  if op.flow and op.flow.entries and not hasInput(op, submission.input) then Journal.forget(op) end
  Operation.deletePayload(op, 'input')
  Operation.setPayload(op, 'input', submission.input)
  op.priority = submission.priority
  local changesStream = op.stream ~= streamOf(op, submission.order)
  if changesStream then Endings.leaveStream(op) end
  Endings.reopen(op, submission.terms, submission.delayMs, changesStream)
  setOrder(op, submission.order)
end

local function reopens(op, submission)
  return op.error and (submission.ifExists == 'reopen' or submission.ifExists == 'retry')
end

-- For an operation that has just been created or reopened.
local function admit(op, early)
  if early or op.waitsFor == 'sender' then Queue.waitFor(op, 'sender') else Queue.admit(op) end
end

-- For an operation that a submission finds, and does not reopen. `awaits` is set if the submission is in a group.
local function share(op, awaits)
  if not Operation.isLive(op) then return end
  local pending = Memberships.any(op)
  if (awaits and not pending) or (pending and not awaits) then Operation.flow(op).wanted = true end
  if pending and op.flow.held then Groups.admit(op) end
end

local function bindNumber(op, submission, sender, early)
  local number = submission.sender.number
  Operation.bind(op, 'number', 'lastNumber', Senders.numberName(sender, number), {fingerprint = submission.fingerprint})
  if early then return Senders.hold(sender, number, Call.now + submission.sender.gapTimeoutMs) end
  -- An operation that is shared by identity is admitted as soon as any of its numbers is let in.
  Senders.endHold(op)
  Senders.letIn(sender, number)
  Senders.release(sender, 0)
end

-- As in store/follow-ups.ts.
local function isSameFollowUp(one, other)
  local function destination(followUp) return (string.gsub(followUp.to, ',"baseUrl":.*', '}')) end
  return one.task == other.task and destination(one) == destination(other)
end

-- Returns the given follow-ups that the operation does not have yet, and whether they fit.
local function freshFollowUps(op, given)
  local kept, fresh = op.followed and Hash.get(Layout.followUps, op.id) or {}, {}
  for _, each in ipairs(given) do
    local known = false
    for _, other in ipairs(kept) do known = known or isSameFollowUp(each, other) end
    if not known then fresh[#fresh + 1] = each end
  end
  return fresh, #kept + #fresh <= Constants.MAX_FOLLOW_UPS
end

local function addFollowUps(op, fresh)
  local kept = op.followed and Hash.get(Layout.followUps, op.id) or {}
  for at = 1, math.min(#fresh, Constants.MAX_FOLLOW_UPS - #kept) do kept[#kept + 1] = fresh[at] end
  Hash.put(Layout.followUps, op.id, kept)
  op.followed = true
  Operation.save(op)
  if not Operation.isLive(op) then PendingFollowUps.add(op, fresh, false) end
end

-- For `keepAfterFetch`: one more submit has yet to fetch the result.
local function awaitFetch(op)
  op.unfetched = (op.unfetched or 1) + 1
  if op.status == 'succeeded' then Operation.keepUntil(op, op.finishedAt + op.keepFor) else Operation.save(op) end
end

-- Returns an `Acceptance`. For a new operation at the back of its queue, it returns only how many are ahead.
function Accept.submission(submission, outOfMemory)
  local key = submission.key and Text.join(submission.tenant, Text.join(submission.task, submission.key))
  local byKey, refusal = findRepeat(key and Hash.get(Layout.bindings.key, key), submission, 'key')
  if refusal then return refusal end

  local sender = submission.sender and Text.join(submission.tenant, submission.sender.name)
  local byNumber, standing
  if sender then
    local binding = Hash.get(Layout.bindings.number, Senders.numberName(sender, submission.sender.number))
    byNumber, refusal = findRepeat(binding, submission, 'sender')
    if refusal then return refusal end
    standing = not byNumber and Senders.standing(sender, submission.sender.number)
    if standing == 'spent' then return refuse('already_processed', 'sender') end
  end

  local repeated = byKey or byNumber
  if outOfMemory and not repeated then return refuse('unavailable', 'limit') end
  local op = repeated or Operation.get(submission.id)
  local reopening = op and not repeated and reopens(op, submission)
  local kind = reopening and 'reopened' or op and 'existing' or 'created'

  if kind ~= 'existing' and isFull(submission) then return refuse('queue_full', 'limit') end
  local fresh, fit = submission.followUps, true
  if fresh and op then fresh, fit = freshFollowUps(op, fresh) end
  if not fit and (reopening or Operation.isLive(op)) then return refuse('queue_full', 'followUps') end

  if submission.tags and op and not repeated then addTags(op, submission.tags) end
  local ahead
  if kind ~= 'existing' then
    if submission.gates then Gates.resizeFor(submission) end
    if reopening then reopen(op, submission) else op = create(submission) end
    ahead = Lanes.get(op.task, op.tenant).ready
    admit(op, standing == 'early')
  elseif op.flow then
    share(op, false)
  end
  if submission.awaitsFetch and kind ~= 'created' and not repeated then awaitFetch(op) end
  if key and not byKey then Operation.bind(op, 'key', 'lastKey', key, {fingerprint = submission.fingerprint}) end
  if standing then bindNumber(op, submission, sender, standing == 'early') end
  if fresh and #fresh > 0 then addFollowUps(op, fresh) end

  if kind == 'created' and not op.waitsFor and not op.stream and op.priority <= 0 then return ahead end
  return {kind = kind, operation = Views.withOutlook(op)}
end

-- Accepts a child, which is never refused, and returns its operation. `origin` is {parent, lineage, awaits, holds},
-- where `holds` is set if its group is at its width.
function Accept.child(submission, origin)
  local op, fresh = Operation.get(submission.id), submission.followUps
  if submission.gates and (not op or reopens(op, submission)) then Gates.resizeFor(submission) end
  if not op then
    op = create(submission, origin)
    Queue.admit(op)
  else
    if submission.tags then addTags(op, submission.tags) end
    if reopens(op, submission) then
      if origin.holds then Operation.flow(op).held = true end
      reopen(op, submission)
      admit(op)
    else
      share(op, origin.awaits)
    end
    if submission.awaitsFetch then awaitFetch(op) end
    fresh = fresh and freshFollowUps(op, fresh)
  end
  if fresh and #fresh > 0 then addFollowUps(op, fresh) end
  return op
end
