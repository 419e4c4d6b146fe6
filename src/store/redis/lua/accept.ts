import { MAX_FOLLOW_UPS } from '../../store.js';
import { FETCHES } from './fetches.js';
import { exporting } from './scope.js';

/** `acceptOne` takes one `Submission`. It answers an `Acceptance` or, for the plainest case, only how many are ahead. */
export const ACCEPT: string =
  FETCHES +
  exporting(
    ['acceptOne'],
    `
local MAX_FOLLOW_UPS = ${MAX_FOLLOW_UPS}

local function refuse(reason, by)
  return {kind = 'refused', reason = reason, by = by}
end

-- The operation that a key or a number is bound to; or, in second place, why the repeat is refused.
local function findRepeat(binding, submission, by)
  if not binding then return nil end
  local op = boundOperation(binding)
  if not op then return nil, refuse('already_processed', by) end
  if binding.fingerprint ~= submission.fingerprint then return nil, refuse('idempotency_mismatch', by) end
  return op
end

local function isFull(submission)
  if not submission.maxQueued then return false end
  return (get(queuedCounts, join(submission.task, submission.tenant)) or 0) >= submission.maxQueued
end

local function setOrder(op, order)
  op.stream, op.serial, op.block = order and join(op.tenant, order.stream), order and order.serial, order and order.block
end

local function create(submission)
  local op = {
    id = submission.id, seq = nextNumber(), tenant = submission.tenant, task = submission.task,
    priority = submission.priority, attempt = 0, failures = 0, createdAt = now,
  }
  if submission.order then setOrder(op, submission.order) end
  setTerms(op, submission.terms)
  setPayload(op, 'input', submission.input)
  becomeQueued(op, submission.delayMs)
  created[#created + 1] = op
  return op
end

local function reopenWith(op, submission)
  if not op.input then call('HDEL', payloads.input, op.id) end
  setPayload(op, 'input', submission.input)
  op.priority = submission.priority
  local order = submission.order
  local moves = op.stream ~= (order and join(op.tenant, order.stream))
  if moves then leaveStream(op) end
  reopen(op, submission.terms, submission.delayMs, moves)
  setOrder(op, order)
end

local function bindNumber(op, submission, sender, early)
  local number = submission.sender.number
  bind(op, 'number', 'lastNumber', numberName(sender, number), {fingerprint = submission.fingerprint})
  if early then return hold(sender, number, now + submission.sender.gapTimeoutMs) end
  -- An operation that is shared by identity goes in with the first of its numbers to do so.
  endHold(op)
  letIn(sender, number)
  release(sender, 0)
end

-- Those of a submission's follow-ups that an operation does not have; and in second place, whether they fit.
local function freshFollowUps(op, given)
  local kept, fresh = op.followed and get(followUps, op.id) or {}, {}
  for _, each in ipairs(given) do
    local known = false
    for _, other in ipairs(kept) do known = known or (other.to == each.to and other.task == each.task) end
    if not known then fresh[#fresh + 1] = each end
  end
  return fresh, #kept + #fresh <= MAX_FOLLOW_UPS
end

local function addFollowUps(op, fresh)
  local kept = op.followed and get(followUps, op.id) or {}
  for at = 1, math.min(#fresh, MAX_FOLLOW_UPS - #kept) do kept[#kept + 1] = fresh[at] end
  put(followUps, op.id, kept)
  op.followed = true
  save(op)
  if not isLive(op) then owe(op, fresh, false) end
end

local function acceptOne(submission, outOfMemory)
  local key = submission.key and join(submission.tenant, join(submission.task, submission.key))
  local byKey, refusal = findRepeat(key and get(bindings.key, key), submission, 'key')
  if refusal then return refusal end

  local sender = submission.sender and join(submission.tenant, submission.sender.name)
  local byNumber, stands
  if sender then
    local number = submission.sender.number
    byNumber, refusal = findRepeat(get(bindings.number, numberName(sender, number)), submission, 'sender')
    if refusal then return refusal end
    stands = not byNumber and standing(sender, number)
    if stands == 'spent' then return refuse('already_processed', 'sender') end
  end

  local repeated = byKey or byNumber
  if outOfMemory and not repeated then return refuse('unavailable', 'limit') end
  local op = repeated or get(operations, submission.id)
  local reopens = op and not repeated and submission.ifExists == 'reopen' and op.error
  local kind = reopens and 'reopened' or op and 'existing' or 'created'

  if kind ~= 'existing' and isFull(submission) then return refuse('queue_full', 'limit') end
  local fresh, fit = submission.followUps, true
  if fresh and op then fresh, fit = freshFollowUps(op, fresh) end
  if not fit and (reopens or isLive(op)) then return refuse('queue_full', 'followUps') end

  local ahead
  if kind ~= 'existing' then
    if reopens then reopenWith(op, submission) else op = create(submission) end
    ahead = laneOf(op.task, op.tenant).ready
    if stands == 'early' or op.waitsFor == 'sender' then waitFor(op, 'sender') else admit(op) end
  end
  if submission.awaitsFetch and kind ~= 'created' and not repeated then awaitFetch(op) end
  if key and not byKey then bind(op, 'key', 'lastKey', key, {fingerprint = submission.fingerprint}) end
  if stands then bindNumber(op, submission, sender, stands == 'early') end
  if fresh and #fresh > 0 then addFollowUps(op, fresh) end

  if kind == 'created' and not op.waitsFor and not op.stream and op.priority <= 0 then return ahead end
  return {kind = kind, operation = recordWithOutlook(op)}
end
`,
  );
