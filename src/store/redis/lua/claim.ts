import { CLAIM_BYTES } from '../../store.js';

/** Moves the fronts of the queues into the in-flight set. The tasks come in their turn, each with its `lastTenant`. */
export const CLAIM: string = `
local EXPIRY_BATCH = 500

-- As in lifecycle/turns.ts.
local function dealTurns(among, limit)
  local turns, round = {}, 0
  while #among > 0 and #turns < limit do
    local left = {}
    for _, each in ipairs(among) do
      if each.size > round and #turns < limit then left[#left + 1], turns[#turns + 1] = each, each end
    end
    among, round = left, round + 1
  end
  return turns
end

local function lanesWithWork(task, limit)
  local found = {}
  local function gather(from, to)
    for _, tenant in ipairs(ask(tenantsWithWork(task.name), 'ZRANGE', from, to, 'BYLEX', 'LIMIT', 0, limit - #found)) do
      local lane = laneOf(task.name, tenant)
      lane.size, lane.dealt, lane.taken = lane.ready, 0, 0
      found[#found + 1] = lane
    end
  end
  gather(task.lastTenant and '(' .. task.lastTenant or '-', '+')
  if task.lastTenant then gather('-', '[' .. task.lastTenant) end
  if #found > 0 and paceOf(task.name).paused then return {} end
  return found
end

local function shareOf(task, limit)
  limit = math.min(limit, task.limit or limit)
  local share = {task = task, lanes = lanesWithWork(task, limit), dealt = 0, started = 0}
  if task.maxRunning and #share.lanes > 0 then limit = math.min(limit, task.maxRunning - paceOf(task.name).running) end
  if task.rateLimit and #share.lanes > 0 then
    local room, past = roomInWindow(task)
    -- Starts that have left the window are dropped a batch at a time.
    if past > 0 then ask(startsOf(task.name), 'ZREMRANGEBYRANK', 0, math.min(past, 2000) - 1) end
    share.roomInWindow = room
    limit = math.min(limit, share.roomInWindow)
  end
  share.turns = dealTurns(share.lanes, limit)
  share.size = #share.turns
  return share
end

-- The nonce is random, so a fence is new even after a failover has turned the counter back.
local function lease(op, claim)
  op.status, op.attempt, op.startedAt, op.worker = 'running', op.attempt + 1, now, claim.worker
  op.fence = string.format('%d-%s', op.seq, claim.nonce)
  if op.dueAt then op.dueAt = nil end
  stopExpiry(op)
  add(leases, now + claim.leaseMs, op.fence .. ':' .. op.id)
  save(op)
end

local function leaveQueues(share)
  for _, lane in ipairs(share.lanes) do
    if lane.taken > 0 then
      ask(lane.queue, 'ZREMRANGEBYRANK', 0, lane.taken - 1)
      countReady(lane, -lane.taken)
      countQueued(lane, -lane.taken)
    end
  end
  if share.started > 0 then countForTask(share.task.name, 'running', share.started) end
end

-- How soon the rate limit allows another start, if it has left work behind.
local function waitForWindow(share)
  local task = share.task
  if not share.roomInWindow or share.started < share.roomInWindow then return nil end
  if ask(tenantsWithWork(task.name), 'ZCARD') == 0 then return nil end
  return windowMovesIn(task)
end

-- Answers what it claimed, and how soon to claim again.
local function claimWork(claim)
  -- With more overdue than one batch, some could still be at the front. The next claim or sweep goes on with them.
  if expireOverdue(EXPIRY_BATCH) == EXPIRY_BATCH then return {}, 0 end
  local shares, turns = {}, {}
  for at, task in ipairs(claim.tasks) do shares[at] = shareOf(task, claim.limit) end
  local dealt = dealTurns(shares, claim.limit)
  for at, share in ipairs(dealt) do
    share.dealt = share.dealt + 1
    turns[at] = share.turns[share.dealt]
    turns[at].dealt = turns[at].dealt + 1
  end

  local claimed, bytes, againInMs = {}, 0, nil
  for at, share in ipairs(dealt) do
    if bytes >= ${CLAIM_BYTES} then
      againInMs = 0
      break
    end
    local lane = turns[at]
    if not lane.front then
      lane.front = ask(lane.queue, 'ZRANGE', 0, lane.dealt - 1)
      preload(operations, lane.front)
    end
    lane.taken, share.started = lane.taken + 1, share.started + 1
    local op = get(operations, lane.front[lane.taken])
    local waitedMs = math.max(0, now - dueAt(op))
    lease(op, claim)
    if share.roomInWindow then add(startsOf(op.task), now, op.fence) end
    local input, size = payloadOf(op, 'input')
    bytes = bytes + size
    claimed[at] = {
      op.id, op.fence, op.tenant, op.task, input, op.policy, op.attempt, op.failures, op.alone or false, op.serial or false,
      waitedMs,
    }
  end

  for _, share in ipairs(shares) do
    leaveQueues(share)
    local wait = waitForWindow(share)
    if wait then againInMs = math.min(wait, againInMs or wait) end
  end
  return claimed, againInMs
end
`;
