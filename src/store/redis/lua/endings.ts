import { CANCELED, EXPIRED } from '../../failures.js';
import {
  FAILURES_RECORDS,
  type Failure,
  FILES_RECORD_MS,
  KEY_AFTERLIFE_MS,
  REMOVED_FILES_RECORDS,
} from '../../store.js';

function inLua({ code, error }: Failure): string {
  return `{code = [==[${code}]==], error = [==[${error}]==]}`;
}

/**
 * How an operation ends, is reopened, and is removed.
 *
 * One operation can gather any number of keys, numbers and past outcomes. Each names the one before it, so a removal
 * only hands the heads of those chains to the sweep, which forgets them a few at a time.
 */
export const ENDINGS: string = `
local function bind(op, kind, head, name, binding)
  binding.id, binding.seq, binding.previous = op.id, op.seq, op[head]
  op[head] = name
  put(bindings[kind], name, binding)
  save(op)
end

local function noteFiles(board, attempt)
  putUp(board, attempt.id .. '.' .. attempt.fence, '', ${FILES_RECORD_MS})
end

local function closePosition(op)
  drop(openOf(op.stream), op.id)
  advanceStream(op.stream)
end

local function keepUntil(op, at)
  op.keptUntil = at
  add(kept, at, op.id)
  save(op)
end

local function deadLetterMember(op)
  return string.format('%015d', op.seq) .. join(op.id, op.code)
end

local function listDeadLetter(op)
  countForTask(op.task, 'failed', 1)
  add(deadLettersOf(op.task), op.finishedAt, deadLetterMember(op))
  if not (op.position and op.block) then return end
  add(blockersOf(op.stream), op.position, op.id)
  add(blocked, 0, op.stream)
end

local function unlistDeadLetter(op)
  countForTask(op.task, 'failed', -1)
  drop(deadLettersOf(op.task), deadLetterMember(op))
  if not (op.position and op.block) then return end
  drop(blockersOf(op.stream), op.id)
  if not lowest(blockersOf(op.stream)) then drop(blocked, op.stream) end
end

-- Every ending comes through here, once the operation is out of its queue.
local function finish(op, status, failure)
  op.status, op.finishedAt = status, now
  drop(live, op.id)
  stopExpiry(op)
  if failure then
    op.code, op.error, op.notBefore = failure.code, failure.error, nil
    -- A sender's hold lasts even if the operation ends first.
    if op.waitsFor ~= 'sender' then op.waitsFor = nil end
    add(endedBadly[status], op.seq, op.id)
    if status == 'failed' then listDeadLetter(op) end
  end
  local keepFor = op.keepFor
  if status == 'failed' then keepFor = op.keepFailedFor end
  if keepFor then keepUntil(op, now + keepFor) else save(op) end
  if op.position and not blocksStream(op) then closePosition(op) end
  if op.followed then owe(op, get(followUps, op.id), false) end
  local note = status == 'failed' and get(notes, join('${FAILURES_RECORDS}', '${FAILURES_RECORDS}'))
  if note and note.keptUntil > now then
    local followUp = cjson.decode(note.text)
    followUp.to = cjson.encode({tenant = op.tenant, task = op.task})
    if op.task ~= followUp.task then owe(op, {followUp}, false) end
  end
  hints.outcome = true
end

-- For a running attempt that did not succeed.
local function recordAttempt(op, failure)
  call('RPUSH', attemptsKey(op.id), cmsgpack.pack({op.attempt, op.worker, op.startedAt, now, failure.error}))
  op.worker, op.fence, op.progress = nil, nil, nil
end

local function cancel(op)
  local failure = ${inLua(CANCELED)}
  if op.status == 'running' then
    local lease = {id = op.id, seq = op.seq, task = op.task, stream = op.stream, attempt = op.attempt}
    put(canceledLeases, op.fence .. ':' .. op.id, lease)
    op.stopping = true
    countForTask(op.task, 'stopping', 1)
    if op.stream then changeStream(op.stream, 'stopping', 1) end
    recordAttempt(op, failure)
  else
    dequeue(op)
  end
  finish(op, 'canceled', failure)
end

-- Fails what has not started in time, and says how many there were.
local function expireOverdue(limit)
  local overdue = due(expiring, limit)
  preload(operations, overdue)
  for _, id in ipairs(overdue) do
    local op = get(operations, id)
    dequeue(op)
    finish(op, 'failed', ${inLua(EXPIRED)})
  end
  return #overdue
end

local function unlistEnded(op)
  if op.keptUntil then drop(kept, op.id) end
  if op.error then drop(endedBadly[op.status], op.id) end
  if op.status == 'failed' then unlistDeadLetter(op) end
end

-- For an ended operation that is about to be removed, or reopened in another stream. It stops blocking this one, and
-- leaves its line.
local function leaveStream(op)
  local blocking = op.position and blocksStream(op)
  if blocking then
    closePosition(op)
    hints.outcome = true
  end
  if not op.followed then return end
  local all, others = get(followUps, op.id), {}
  if blocking then owe(op, all, true) end
  for _, each in ipairs(all) do
    if not each.line then others[#others + 1] = each end
  end
  put(followUps, op.id, others)
end

-- Makes a failed or canceled operation queued again. The caller then admits it, or holds it.
local function reopen(op, terms, delayMs, hasLeftStream)
  unlistEnded(op)
  if op.position and (hasLeftStream or not blocksStream(op)) then
    local outcome = {status = op.status, error = op.error, stream = op.stream, position = op.position}
    bind(op, 'outcome', 'lastOutcome', join(op.stream, digits(op.position)), outcome)
    op.position = nil
  end
  if terms then setTerms(op, terms) end
  op.failures, op.turn, op.finishedAt, op.keptUntil, op.code, op.error = 0, nil, nil, nil, nil, nil
  op.dueAt = now
  becomeQueued(op, delayMs)
end

local function remove(op)
  put(operations, op.id, nil)
  removed[#removed + 1] = op
  unlistEnded(op)
  local succeeded = op.status == 'succeeded'
  if not op.input then call('HDEL', payloads.input, op.id) end
  if succeeded and not op.result then call('HDEL', payloads.result, op.id) end
  if op.attempt > (succeeded and 1 or 0) then call('UNLINK', attemptsKey(op.id)) end
  if op.lastKey then add(forgetting, now + ${KEY_AFTERLIFE_MS}, 'key:' .. op.lastKey) end
  if op.lastNumber then add(forgetting, now, 'number:' .. op.lastNumber) end
  if op.lastOutcome then add(forgetting, now, 'outcome:' .. op.lastOutcome) end
  if op.files then noteFiles('${REMOVED_FILES_RECORDS}', op) end
  if op.position then
    drop(entriesOf(op.stream), entryMember(op.position, op.id))
    leaveStream(op)
  end
  if op.followed then put(followUps, op.id, nil) end
end
`;
