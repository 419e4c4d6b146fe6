import { AHEAD_CAP } from '../../store.js';

/** An operation as the seam's `OperationRecord`. */
export const VIEWS: string = `
local AHEAD_CAP = ${AHEAD_CAP}

local function isLive(op)
  return op.status == 'queued' or op.status == 'running'
end

local function dueAt(op)
  return op.dueAt or op.createdAt
end

local function recordOf(op)
  return {
    id = op.id, tenant = op.tenant, task = op.task, status = op.status, policy = op.policy, attempt = op.attempt,
    createdAt = op.createdAt, startedAt = op.startedAt, finishedAt = op.finishedAt, keptUntil = op.keptUntil,
    progress = op.progress, error = op.error, fence = op.fence, files = op.files, position = op.position,
  }
end

local function aheadOf(op)
  if op.status == 'running' then return 0 end
  if not op.waitsFor then return ask(queueOf(op.task, op.tenant), 'ZRANK', op.id) end
  if op.waitsFor ~= 'stream' then return 0 end
  local _, head = lowest(openOf(op.stream))
  return op.position - head
end

local function streamMoves(op)
  local _, blocker = lowest(blockersOf(op.stream))
  if blocker and blocker < op.position then return nil end
  return not get(operations, (lowest(openOf(op.stream)))).waitsFor or nil
end

local function recordWithOutlook(op)
  local record = recordOf(op)
  if not isLive(op) then return record end
  local pace = paceOf(op.task)
  record.outlook = {
    now = now, ahead = math.min(aheadOf(op), AHEAD_CAP), running = pace.running, meanRunMs = pace.meanRunMs,
    paused = pace.paused or nil, streamMoves = op.waitsFor == 'stream' and streamMoves(op) or nil,
    waitsFor = op.waitsFor ~= 'lease' and op.waitsFor or nil,
    notBefore = op.notBefore and (op.notBefore > now or op.waitsFor == 'delay') and op.notBefore or nil,
  }
  return record
end
`;
