-- `Store.sweep`: cancels the children of closed groups, acts on each timer that is due, does what earlier scripts left,
-- and reports lapsed leases. It may touch any key. Each step takes about `limit` items at most.

local limit = Call.request.limit
-- Only a store at version 2 has children or gates.
local hasFlows = Call.version > 1

-- Takes senders past the gaps that have timed out, and returns how many senders there were.
local function skipGaps()
  local overdue, upTo = {}, {}
  for _, name in ipairs(Sorted.due(Layout.gaps, limit)) do
    local number, sender = Text.splitAtColon(name)
    if not upTo[sender] then overdue[#overdue + 1] = sender end
    upTo[sender] = math.max(upTo[sender] or 0, tonumber(number))
  end
  for _, sender in ipairs(overdue) do Senders.release(sender, upTo[sender]) end
  return #overdue
end

local function preloadTimers(members)
  local ids, idFrom = {}, #Text.padded(0) + 2
  for at = 1, #members do ids[at] = string.sub(members[at], idFrom) end
  Hash.preload(Layout.operations, ids)
  return ids
end

local function endTimer(op, tasks)
  tasks[#tasks + 1] = op.task
  if Operation.isSuspended(op) then return Suspensions.wake(op, op.flow.wakeAt) end
  Sorted.remove(Layout.delayed, Queue.delayMember(op))
  Queue.schedule(op)
end

-- A range cannot begin between members of one score, so this puts a marker there, and takes its rank.
local function dueAfter(time, seq)
  local marker = Text.padded(seq) .. ';'
  Sorted.add(Layout.delayed, time, marker)
  local first = Sorted.call(Layout.delayed, 'ZRANK', marker)
  Sorted.remove(Layout.delayed, marker)
  local last = math.min(first + Constants.TIMER_WINDOW, Sorted.call(Layout.delayed, 'ZCOUNT', '-inf', Call.now)) - 1
  return last < first and {} or Sorted.call(Layout.delayed, 'ZRANGE', first, last)
end

-- Ends delays and timed waits. Returns how many, and a `Backlogged` if that is its limit. See timer-crowds.ts.
local function endTimers(ahead)
  local tasks, crowded, lookedTo = {}, {}, nil
  for _, id in ipairs(preloadTimers(Sorted.due(Layout.delayed, limit))) do endTimer(Operation.get(id), tasks) end
  if #tasks < limit then return #tasks, nil end
  if not ahead then return #tasks, {tasks = tasks} end
  for _, task in ipairs(ahead.crowded) do crowded[task] = true end
  local examined = preloadTimers(dueAfter(ahead.after[1], ahead.after[2]))
  for at, id in ipairs(examined) do
    local stored = at < #examined and Hash.stored(Layout.operations, id)
    -- Most are passed over, so only their tasks are decoded.
    if not (stored and crowded[Record.taskOf(stored)]) then
      local op = Operation.get(id)
      lookedTo = {op.notBefore or op.flow.wakeAt, op.seq}
      if not crowded[op.task] then endTimer(op, tasks) end
      if #tasks == 2 * limit then break end
    end
  end
  local reachedEnd = #examined < Constants.TIMER_WINDOW and #tasks < 2 * limit
  return #tasks, {tasks = tasks, lookedTo = lookedTo, reachedEnd = reachedEnd}
end

-- `Pins.release` makes it due again.
local function passOver(op)
  Sorted.remove(Layout.kept, op.id)
  op.keptUntil = nil
  Operation.save(op)
end

local function removePastRetention()
  local ids, withFiles = Sorted.due(Layout.kept, limit), {}
  Hash.preload(Layout.operations, ids)
  for _, id in ipairs(ids) do
    local op = Operation.get(id)
    local folders
    if Endings.isPinned(op) then passOver(op) else folders = Endings.remove(op) end
    for at = 1, folders and #folders or 0 do withFiles[#withFiles + 1] = folders[at] end
    -- An operation can have a folder for each of its steps.
    if #withFiles >= math.max(limit, Constants.BATCH_ITEMS) then break end
  end
  return withFiles
end

-- Deletes the chains of bindings that removed operations left. An operation often has two bindings, hence the 2.
local function forgetBindings()
  local allowance = 2 * limit
  for _, member in ipairs(Sorted.due(Layout.forgetting, allowance)) do
    local kind, name = Text.splitAtColon(member)
    Sorted.remove(Layout.forgetting, member)
    while name and allowance > 0 do
      local binding = Hash.get(Layout.bindings[kind], name)
      Hash.put(Layout.bindings[kind], name, nil)
      if binding.stream then Streams.deleteEntry(binding) end
      name, allowance = binding.previous, allowance - 1
    end
    if name then Sorted.add(Layout.forgetting, Call.now, kind .. ':' .. name) end
    if allowance == 0 then return end
  end
end

local function findLapsed()
  local lapsed = {}
  for at, member in ipairs(Sorted.due(Layout.leases, limit)) do
    local fence, id = Text.splitAtColon(member)
    local lease = Hash.get(Layout.canceledLeases, member) or Operation.get(id)
    local op = Operation.boundTo(lease) or {policy = '', failures = 0}
    lapsed[at] = {
      id = id, fence = fence, task = lease.task, attempt = lease.attempt, policy = op.policy, failures = op.failures,
      worker = lease.worker, provisional = Leases.isProvisional(member) or nil,
    }
  end
  return lapsed
end

local function nextDueIn()
  local all, soonest = {Layout.delayed, Layout.expiring, Layout.kept, Layout.gaps, Layout.forgetting}, nil
  if hasFlows then all[#all + 1] = GateLayout.freeing end
  for _, timers in ipairs(all) do
    local _, at = Sorted.lowest(timers)
    if at then soonest = math.min(at, soonest or at) end
  end
  return soonest and math.max(0, soonest - Call.now)
end

-- Returns true if it canceled a child, or woke a parent.
local function sweepChildren()
  Outcomes.deliverOverdue()
  Pins.releaseSome(limit)
  return (not Outcomes.areOverdue() and ClosedGroups.cancelChildren(limit)) or Lanes.haveNewWork()
end

local function childrenRemain()
  return ClosedGroups.remain() or Outcomes.areOverdue() or Sorted.call(FlowLayout.unpinning, 'ZCARD') > 0
end

local sweptChildren = hasFlows and sweepChildren()
local expired = Endings.expireOverdue(limit)
-- A pending follow-up may be the one that a line waits for, so no gap is skipped until all have been accepted.
local followUpsRemain = FollowUps.acceptPending(true)
local moved = expired + (followUpsRemain and 0 or skipGaps())
local ended, backlogged = endTimers(Call.request.ahead)
if hasFlows then Gates.sweep(limit) end
local removedWithFiles = removePastRetention()
forgetBindings()
followUpsRemain = FollowUps.acceptPending() or followUpsRemain
local workRemains = (hasFlows and (childrenRemain() or Gates.areBehind())) or followUpsRemain
return Commit.answer({
  now = Call.now, lapsed = findLapsed(), removedWithFiles = removedWithFiles, expired = Commit.expired,
  changed = sweptChildren or FollowUps.acceptedAny or (hasFlows and Gates.admittedAny)
    or moved + ended + #Commit.removed > 0,
  nextInMs = workRemains and 0 or nextDueIn(), backlogged = backlogged,
})
