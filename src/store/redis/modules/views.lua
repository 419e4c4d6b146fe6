-- Shows an operation as the seam's `OperationRecord`. An outlook reads its task's state, its queue, stream and gate.

local function addFlow(record, op)
  local flow = op.flow
  record.parent, record.folders = flow.parent, flow.folders and Operation.folders(op)
  record.tags, record.entriesAtCancel = flow.tags, flow.entriesAtCancel
  if not Operation.isSuspended(op) then return end
  record.suspended = {waitsFor = op.waitsFor, wakeAt = flow.wakeAt, entries = flow.entries or 0}
end

local function toRecord(op)
  local record = {
    id = op.id, tenant = op.tenant, task = op.task, status = op.status, policy = op.policy, attempt = op.attempt,
    createdAt = op.createdAt, startedAt = op.startedAt, finishedAt = op.finishedAt, keptUntil = op.keptUntil,
    progress = op.progress, error = op.error, fence = op.fence, files = op.files, position = op.position,
  }
  if op.flow then addFlow(record, op) end
  return record
end

-- The wait for a canceled attempt's lease is not shown.
local function holdOf(op) return op.status == 'queued' and op.waitsFor ~= 'lease' and op.waitsFor or nil end

function Views.withHold(op)
  local record, waitsFor = toRecord(op), holdOf(op)
  record.hold = waitsFor and {waitsFor = waitsFor, gate = waitsFor == 'gate' and GateLists.holding(op).name or nil}
  return record
end

local function holdingGate(op)
  local gate = GateLists.holding(op)
  local record = Hash.get(GateLayout.gates, gate.id)
  local freesAt = gate.perMs and select(2, Sorted.lowest(GateLayout.spent(gate.id)))
  return {name = gate.name, width = record.width, perMs = record.perMs, freesAt = freesAt}
end

local function countAhead(op)
  if op.status == 'running' then return 0 end
  if not op.waitsFor then return Sorted.call(Layout.queue(op.task, op.tenant), 'ZRANK', op.id) end
  if op.waitsFor == 'gate' then return Sorted.call(GateLayout.gated(GateLists.holding(op).id), 'ZRANK', op.id) end
  if op.waitsFor ~= 'stream' then return 0 end
  local _, head = Sorted.lowest(Layout.open(op.stream))
  return op.position - head
end

local function streamMoves(op)
  local _, blocker = Sorted.lowest(Layout.blockers(op.stream))
  if blocker and blocker < op.position then return false end
  return not Operation.get(Sorted.lowest(Layout.open(op.stream))).waitsFor
end

function Views.withOutlook(op)
  local record = toRecord(op)
  if record.suspended or not Operation.isLive(op) then return record end
  local task = Tasks.state(op.task)
  record.outlook = {
    now = Call.now, ahead = math.min(countAhead(op), Constants.AHEAD_CAP),
    running = task.running, meanRunMs = task.meanRunMs, paused = task.paused or nil,
    streamMoves = op.waitsFor == 'stream' and streamMoves(op) or nil,
    waitsFor = holdOf(op), gate = op.waitsFor == 'gate' and holdingGate(op) or nil,
    notBefore = op.notBefore and (op.notBefore > Call.now or op.waitsFor == 'delay') and op.notBefore or nil,
  }
  return record
end
