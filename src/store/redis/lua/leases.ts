import { ABANDONED_FILES_RECORDS } from '../../store.js';
import { exporting } from './scope.js';

/** Renewing and settling. */
export const LEASES: string = exporting(
  ['renew', 'settle'],
  `
-- The weight of the latest attempt in a task's mean run time.
local RUN_TIME_SMOOTHING = 0.2

-- The running operation that a fence holds; or, in second place, the lease of a canceled attempt.
local function findLease(id, fence)
  local op = get(operations, id)
  if op and op.status == 'running' and op.fence == fence then return op end
  return nil, get(canceledLeases, fence .. ':' .. id)
end

local function renew(renewal)
  local op, canceled = findLease(renewal.id, renewal.fence)
  if not (op or canceled) then return 'lost' end
  add(leases, now + renewal.leaseMs, renewal.fence .. ':' .. renewal.id)
  if canceled then return 'canceled' end
  if renewal.progress then
    op.progress = renewal.progress
    save(op)
  end
  return 'held'
end

local function succeed(op, verdict, pace)
  setPayload(op, 'result', verdict.result)
  if verdict.files or op.progress then op.files, op.progress = verdict.files, nil end
  local runMs = now - op.startedAt
  pace.meanRunMs = pace.meanRunMs and pace.meanRunMs + RUN_TIME_SMOOTHING * (runMs - pace.meanRunMs) or runMs
  finish(op, 'succeeded')
end

local function requeue(op, verdict)
  op.status, op.notBefore, op.alone = 'queued', now + verdict.delayMs, op.alone or verdict.alone
  op.dueAt = op.notBefore
  if verdict.charged then op.failures = op.failures + 1 end
  countQueued(laneOf(op.task, op.tenant), 1)
  schedule(op)
end

-- Lets go what waited for a canceled handler to stop: its serial key, and its own operation if that was retried.
local function afterCanceledHandler(lease)
  if lease.stream then
    changeStream(lease.stream, 'stopping', -1)
    advanceStream(lease.stream)
  end
  local op = boundOperation(lease)
  if not op then return end
  op.stopping = nil
  save(op)
  if op.waitsFor == 'lease' then admit(op) end
end

local function settle(settlement)
  local op, canceled = findLease(settlement.id, settlement.fence)
  if not (op or canceled) then return 'lost' end
  local member, verdict = settlement.fence .. ':' .. settlement.id, settlement.verdict
  if settlement.ifLapsed and tonumber(ask(leases, 'ZSCORE', member)) > now then return 'lost' end
  drop(leases, member)
  local pace = countForTask((op or canceled).task, 'running', -1)
  if (settlement.hasFiles or settlement.ifLapsed) and (canceled or verdict.kind ~= 'succeed') then
    noteFiles('${ABANDONED_FILES_RECORDS}', settlement)
  end
  if canceled then
    put(canceledLeases, member, nil)
    countForTask(canceled.task, 'stopping', -1)
    afterCanceledHandler(canceled)
    return 'canceled'
  end
  if verdict.kind == 'succeed' then
    succeed(op, verdict, pace)
  else
    recordAttempt(op, verdict.failure)
    if verdict.kind == 'retry' then requeue(op, verdict) else finish(op, 'failed', verdict.failure) end
  end
  return 'applied'
end
`,
);
