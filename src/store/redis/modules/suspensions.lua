-- Suspends and wakes operations. It moves them between `live` and `suspended`, and keeps their timers in `delayed`.
-- A suspended operation has the status "running" and no fence, and its `waitsFor` is that of its suspension.

local function requeue(op, dueAt)
  if not op.flow.seen then op.turn = nil end
  op.status, op.dueAt, op.alone, op.progress, op.flow.seen, op.flow.wakeAt = 'queued', dueAt, nil, nil, nil, nil
  Lanes.countQueued(Lanes.get(op.task, op.tenant), 1)
  Queue.schedule(op)
end

-- For an operation whose lease has just ended.
function Suspensions.begin(op, verdict)
  local flow, seen, wakeAt = Operation.flow(op), verdict.seen, verdict.wakeAt
  op.worker, op.fence, flow.seen, flow.uncharged = nil, nil, seen, op.attempt - op.failures
  if (seen and (flow.news or 0) > seen) or (wakeAt and wakeAt <= Call.now) then return requeue(op, Call.now) end
  op.waitsFor, op.progress, flow.wakeAt = verdict.waitsFor, verdict.progress, wakeAt
  Sorted.remove(Layout.live, op.id)
  Sorted.add(FlowLayout.suspended, op.seq, op.id)
  if wakeAt then Sorted.add(Layout.delayed, wakeAt, Queue.delayMember(op)) end
  Tasks.count(op.task, 'waiting', 1)
end

-- For a suspended operation that wakes or is canceled.
function Suspensions.leave(op)
  Sorted.remove(FlowLayout.suspended, op.id)
  if op.flow.wakeAt then Sorted.remove(Layout.delayed, Queue.delayMember(op)) end
  Tasks.count(op.task, 'waiting', -1)
  op.progress, op.flow.wakeAt = nil, nil
end

function Suspensions.wake(op, dueAt)
  Suspensions.leave(op)
  Sorted.add(Layout.live, op.seq, op.id)
  requeue(op, dueAt)
end

-- Marks the journal's last entry as news.
function Suspensions.tell(op)
  local flow = op.flow
  flow.news = flow.entries
  if Operation.isSuspended(op) and flow.seen and flow.news > flow.seen then Suspensions.wake(op, Call.now) end
end
