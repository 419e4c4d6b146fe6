-- Moves a queued operation into its lane's queue. It changes `queue:TASK+TENANT`, `delayed`, `expiring` and `live`.
--
-- An operation passes these stages in order, and its `waitsFor` names the one at which it waits:
--   sender -> parent -> (takes a position) -> lease -> stream -> delay -> (takes a turn) -> gate -> queue

function Queue.waitFor(op, stage)
  op.waitsFor = stage
  Operation.save(op)
end

-- Delays that end together go in the order of acceptance.
function Queue.delayMember(op) return Text.padded(op.seq) .. ':' .. op.id end

-- Sends an operation through its gates to its queue, or puts it in `delayed` if it is not yet due.
function Queue.schedule(op)
  if op.notBefore and op.notBefore > Call.now then
    Sorted.add(Layout.delayed, op.notBefore, Queue.delayMember(op))
    return Queue.waitFor(op, 'delay')
  end
  op.turn, op.notBefore = op.turn or Commit.nextNumber(), nil
  if op.flow and op.flow.gates then Gates.pass(op) else Lanes.push(op) end
end

-- For an operation that ends while it has the status "queued". If a gate holds it, `Gates.leave` does the rest.
function Queue.leave(op)
  local lane = Lanes.get(op.task, op.tenant)
  Lanes.countQueued(lane, -1)
  if op.waitsFor == 'delay' then
    Sorted.remove(Layout.delayed, Queue.delayMember(op))
  elseif not op.waitsFor then
    Sorted.remove(lane.queue, op.id)
    Lanes.countReady(lane, -1)
  end
end

-- Schedules a stream's next serial operation, if it was waiting for its turn.
function Queue.advanceStream(name)
  local id = Streams.next(name)
  local head = id and Operation.get(id)
  if head and head.waitsFor == 'stream' then Queue.schedule(head) end
end

-- Takes an operation that no sender holds through as many stages as it can pass.
function Queue.admit(op)
  if op.flow and op.flow.held then return Queue.waitFor(op, 'parent') end
  if op.stream and not op.position then Streams.takePosition(op) end
  if op.stopping then return Queue.waitFor(op, 'lease') end
  if op.serial and Streams.next(op.stream) ~= op.id then return Queue.waitFor(op, 'stream') end
  Queue.schedule(op)
end

function Queue.startTimers(op, delayMs)
  if delayMs and delayMs > 0 then op.notBefore, op.dueAt = Call.now + delayMs, Call.now + delayMs end
  if op.startWithin then
    op.expiresAt = (op.notBefore or Call.now) + op.startWithin
    Sorted.add(Layout.expiring, op.expiresAt, op.id)
  end
end

-- Gives a new or reopened operation the status "queued", and any new terms. The caller then admits it, or holds it.
function Queue.enter(op, terms, delayMs)
  op.status = 'queued'
  if terms then
    op.policy, op.keepFor = terms.policy, terms.keepForMs
    -- Even a nil makes a table grow, so these are set only where there is something to set or to clear.
    if terms.keepFailedForMs or op.keepFailedFor then op.keepFailedFor = terms.keepFailedForMs end
    if terms.startWithinMs or op.startWithin then op.startWithin = terms.startWithinMs end
  end
  if op.flow and op.flow.held then
    if delayMs or op.flow.delayMs then op.flow.delayMs = delayMs end
  elseif delayMs or op.startWithin then
    Queue.startTimers(op, delayMs)
  end
  Sorted.add(Layout.live, op.seq, op.id)
  Lanes.countQueued(Lanes.get(op.task, op.tenant), 1)
  Operation.save(op)
end

function Queue.stopExpiry(op)
  if not op.expiresAt then return end
  Sorted.remove(Layout.expiring, op.id)
  op.expiresAt = nil
end
