-- Renews and settles leases, in `leases` and `canceled-leases`, and applies each verdict to its operation.

-- Returns the running operation that a fence holds, or nil and the lease of a canceled attempt.
local function findLease(id, fence)
  local op = Operation.get(id)
  if op and op.status == 'running' and op.fence == fence then return op end
  return nil, Hash.get(Layout.canceledLeases, fence .. ':' .. id)
end

function Leases.isProvisional(member) return tonumber(Sorted.call(Layout.leases, 'ZSCORE', member)) % 1 ~= 0 end

function Leases.renew(renewal)
  local op, canceled = findLease(renewal.id, renewal.fence)
  if not (op or canceled) then return 'lost' end
  Sorted.add(Layout.leases, Call.now + renewal.leaseMs, renewal.fence .. ':' .. renewal.id)
  if canceled then return 'canceled' end
  if renewal.progress then
    op.progress = renewal.progress
    Operation.save(op)
  end
  return 'held'
end

local function succeed(op, verdict, task)
  Operation.setPayload(op, 'result', verdict.result)
  if verdict.files or op.progress then op.files, op.progress = verdict.files, nil end
  Tasks.addRunTime(task, Call.now - op.startedAt)
  Endings.finish(op, 'succeeded')
end

local function putBack(op)
  op.status = 'queued'
  Lanes.countQueued(Lanes.get(op.task, op.tenant), 1)
  Queue.schedule(op)
end

local function requeue(op, verdict)
  op.notBefore, op.alone = Call.now + verdict.delayMs, op.alone or verdict.alone
  op.dueAt = op.notBefore
  if verdict.charged then op.failures = op.failures + 1 end
  putBack(op)
end

-- Undoes what the claim changed.
local function release(op, verdict)
  local dueAt, listed = op.startedAt - verdict.waitedMs, redis.call('LINDEX', Layout.attemptsKey(op.id), -1)
  local before = listed and cmsgpack.unpack(listed) or {0}
  op.attempt, op.worker, op.fence, op.progress = op.attempt - 1, nil, nil, nil
  op.dueAt, op.expiresAt = dueAt ~= op.createdAt and dueAt or nil, verdict.expiresAt
  if before[1] == op.attempt then op.startedAt = before[3] else op.startedAt = op.flow.unlistedStart end
  if op.expiresAt then Sorted.add(Layout.expiring, op.expiresAt, op.id) end
  putBack(op)
end

-- A canceled handler has stopped. That frees its places, its stream, and its operation if that has been retried since.
local function afterCanceledHandler(lease)
  Tasks.count(lease.task, 'stopping', -1)
  if lease.places then Gates.release(lease.places, lease.seq) end
  if lease.stream then
    Streams.count(lease.stream, 'stopping', -1)
    Queue.advanceStream(lease.stream)
  end
  local op = Operation.boundTo(lease)
  if not op then return end
  op.stopping = nil
  Operation.save(op)
  if op.waitsFor == 'lease' then Queue.admit(op) end
end

function Leases.settle(settlement)
  local op, canceled = findLease(settlement.id, settlement.fence)
  if not (op or canceled) then return 'lost' end
  local member, verdict = settlement.fence .. ':' .. settlement.id, settlement.verdict
  if settlement.ifLapsed and tonumber(Sorted.call(Layout.leases, 'ZSCORE', member)) > Call.now then return 'lost' end
  if settlement.ifProvisional and not Leases.isProvisional(member) then return 'lost' end
  Sorted.remove(Layout.leases, member)
  local task = Tasks.count((op or canceled).task, 'running', -1)
  if (settlement.hasFiles or settlement.ifLapsed) and (canceled or verdict.kind ~= 'succeed') then
    StatusRecords.addFolder(Constants.ABANDONED_FILES_RECORDS, settlement)
  end
  if canceled then
    Hash.put(Layout.canceledLeases, member, nil)
    afterCanceledHandler(canceled)
    return 'canceled'
  end
  if verdict.kind == 'succeed' then
    succeed(op, verdict, task)
  elseif verdict.kind == 'release' then
    release(op, verdict)
  elseif verdict.kind == 'suspend' then
    if verdict.error then Endings.recordAttempt(op, verdict) else Operation.flow(op).unlistedStart = op.startedAt end
    Suspensions.begin(op, verdict)
  else
    Endings.recordAttempt(op, verdict.failure)
    if verdict.kind == 'retry' then requeue(op, verdict) else Endings.finish(op, 'failed', verdict.failure) end
  end
  return 'applied'
end
