-- Leases the operations at the fronts of the queues. It moves them from `queue:TASK+TENANT` to `leases`, and logs the
-- starts of rate-limited tasks in `starts:TASK`. The request lists the tasks in their turn, each with its `lastTenant`.

-- The most starts that one claim deletes from a task's log, once they have left the rate limit's window.
local TRIM_BATCH = 2000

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
  local tenants, found = Layout.tenantsWithWork(task.name), {}
  local function gather(from, to)
    for _, tenant in ipairs(Sorted.call(tenants, 'ZRANGE', from, to, 'BYLEX', 'LIMIT', 0, limit - #found)) do
      local lane = Lanes.get(task.name, tenant)
      lane.size, lane.dealt, lane.taken = lane.ready, 0, 0
      found[#found + 1] = lane
    end
  end
  gather(task.lastTenant and '(' .. task.lastTenant or '-', '+')
  if task.lastTenant then gather('-', '[' .. task.lastTenant) end
  if #found > 0 and Tasks.state(task.name).paused then return {} end
  return found
end

-- A share is the most that a task could start in this claim. Its `turns` has the lane for each of those starts.
local function shareOf(task, limit)
  limit = math.min(limit, task.limit or limit)
  local share = {task = task, lanes = lanesWithWork(task, limit), dealt = 0, started = 0}
  if #share.lanes > 0 then limit = math.min(limit, Tasks.roomToRun(task)) end
  if task.rateLimit and #share.lanes > 0 then
    local room, past = Tasks.roomInWindow(task)
    if past > 0 then Sorted.call(Layout.starts(task.name), 'ZREMRANGEBYRANK', 0, math.min(past, TRIM_BATCH) - 1) end
    share.roomInWindow, limit = room, math.min(limit, room)
  end
  share.turns = dealTurns(share.lanes, limit)
  share.size = #share.turns
  return share
end

-- The rarest fields of a `Claimed`, if it has any.
local function restOf(flow, expiresAt)
  if not (flow.uncharged or flow.entries or flow.output or expiresAt) then return nil end
  local hasJournal = flow.entries and true
  return {uncharged = flow.uncharged, hasJournal = hasJournal, hasOutput = flow.output, expiresAt = expiresAt}
end

-- Returns the claimed row, and the size of its input. The nonce is random, so a fence is new even after a failover has
-- turned the counter back.
local function lease(op, claim, lapsesAt)
  local waitedMs, expiresAt = math.max(0, Call.now - Operation.dueAt(op)), claim.provisional and op.expiresAt or nil
  op.status, op.attempt, op.startedAt, op.worker = 'running', op.attempt + 1, Call.now, claim.worker
  op.fence = string.format('%d-%s', op.seq, claim.nonce)
  if op.dueAt then op.dueAt = nil end
  Queue.stopExpiry(op)
  if op.flow and op.flow.gates then Gates.start(op) end
  Sorted.add(Layout.leases, lapsesAt, op.fence .. ':' .. op.id)
  Operation.save(op)
  local input, size = Operation.payload(op, 'input')
  -- The row ends at its first nil, so a plain operation's ends with `waitedMs`, and most children's with `gates`.
  local flow = op.flow or (expiresAt and {})
  return {
    op.id, op.fence, op.tenant, op.task, input, op.policy, op.attempt, op.failures, op.alone or false,
    op.serial or false, waitedMs, flow and (flow.lineage or false),
    flow and (flow.gates or false), flow and restOf(flow, expiresAt),
  }, size
end

local function leaveQueues(share)
  for _, lane in ipairs(share.lanes) do
    if lane.taken > 0 then
      Sorted.call(lane.queue, 'ZREMRANGEBYRANK', 0, lane.taken - 1)
      Lanes.countReady(lane, -lane.taken)
      Lanes.countQueued(lane, -lane.taken)
    end
  end
  if share.started > 0 then Tasks.count(share.task.name, 'running', share.started) end
end

-- How soon the rate limit allows another start, if it has kept work waiting.
local function waitForWindow(share)
  if not share.roomInWindow or share.started < share.roomInWindow then return nil end
  if Sorted.call(Layout.tenantsWithWork(share.task.name), 'ZCARD') == 0 then return nil end
  return Tasks.windowMovesIn(share.task)
end

-- Returns the claimed rows, and how soon to claim again.
function Claim.work(claim)
  -- If more than one batch is overdue, some could still be at the front. The next claim or sweep expires those.
  if Endings.expireOverdue(Constants.EXPIRY_BATCH) == Constants.EXPIRY_BATCH then return {}, 0 end
  local shares, turns = {}, {}
  for at, task in ipairs(claim.tasks) do shares[at] = shareOf(task, claim.limit) end
  local dealt = dealTurns(shares, claim.limit)
  for at, share in ipairs(dealt) do
    share.dealt = share.dealt + 1
    turns[at] = share.turns[share.dealt]
    turns[at].dealt = turns[at].dealt + 1
  end

  local claimed, bytes, againInMs = {}, 0, nil
  local lapsesAt = Call.now + claim.leaseMs - (claim.provisional and 0.5 or 0)
  for at, share in ipairs(dealt) do
    if bytes >= Constants.CLAIM_BYTES then
      againInMs = 0
      break
    end
    local lane = turns[at]
    if not lane.front then
      lane.front = Sorted.call(lane.queue, 'ZRANGE', 0, lane.dealt - 1)
      Hash.preload(Layout.operations, lane.front)
    end
    lane.taken, share.started = lane.taken + 1, share.started + 1
    local id = lane.front[lane.taken]
    local row, size = PlainAttempts.lease(id, claim, lapsesAt), nil
    if not row then row, size = lease(Operation.get(id), claim, lapsesAt) end
    if share.roomInWindow then Sorted.add(Layout.starts(lane.task), Call.now, row[2]) end
    claimed[at], bytes = row, bytes + (size or #row[5])
  end

  for _, share in ipairs(shares) do
    leaveQueues(share)
    local wait = waitForWindow(share)
    if wait then againInMs = math.min(wait, againInMs or wait) end
  end
  return claimed, againInMs
end
