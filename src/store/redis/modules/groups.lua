-- A parent's groups of children: their counts, their width and their closing. It changes `unadmitted:GROUP`, `closing`,
-- and each group's row in its parent's `journal:ID`, which is {run, width, failsFast, pending, held, closed}.
--
-- A run is a parent's life up to its next ending. A group is open only in the run that made it, so an ending closes
-- any number of groups without touching them.

local field = Text.memoize(function(name) return 'group:' .. name end)

-- There is none once the parent's journal has gone. Names are never used again, so a later journal cannot have it.
function Groups.get(parentId, name) return Hash.get(FlowLayout.journal(parentId), field(name)) end

function Groups.save(parentId, name, group) Hash.put(FlowLayout.journal(parentId), field(name), group) end

function Groups.isOpen(group, parent) return not group.closed and group.run == parent.flow.run end

function Groups.create(parent, given)
  local flow = Operation.flow(parent)
  flow.run = flow.run or Text.digits(Commit.nextNumber())
  return {run = flow.run, width = given.width, failsFast = given.failsFast, pending = 0, held = 0}
end

-- `awaited` is the sum of `pending` over the parent's open groups.
function Groups.countPending(group, parent, change)
  group.pending = group.pending + change
  if Groups.isOpen(group, parent) then parent.flow.awaited = (parent.flow.awaited or 0) + change end
end

-- `members` is how the members of `pending:RUN` that sweeps are to cancel begin.
local function cancelLater(run, members)
  Sorted.add(FlowLayout.closing, Commit.nextNumber(), run .. ':' .. members)
  Commit.closedGroups = true
end

function Groups.close(group, name, parent)
  group.closed, parent.flow.awaited = true, parent.flow.awaited - group.pending
  if group.pending > 0 then cancelLater(group.run, name .. ' ') end
end

function Groups.closeAll(parent)
  local flow = parent.flow
  if not flow.run then return end
  if (flow.awaited or 0) > 0 then cancelLater(flow.run, '') end
  flow.run, flow.awaited = nil, nil
end

function Groups.isFull(group) return group.width and group.pending - group.held >= group.width end

function Groups.hold(group, membership, child)
  group.held = group.held + 1
  Sorted.add(FlowLayout.unadmitted(membership.group), membership.number, child.id)
end

-- For a held child that is admitted or ends. It has only the one membership, since a second would have admitted it.
function Groups.endHold(child)
  local membership = Memberships.first(child)
  local group = Groups.get(membership.parent, membership.group)
  if group then
    group.held = group.held - 1
    Groups.save(membership.parent, membership.group, group)
  end
  Sorted.remove(FlowLayout.unadmitted(membership.group), child.id)
  Operation.flow(child).held = nil
end

function Groups.admit(child)
  Groups.endHold(child)
  local delayMs = child.flow.delayMs
  child.dueAt = Call.now
  if delayMs then child.flow.delayMs = nil end
  Queue.startTimers(child, delayMs)
  if child.waitsFor ~= 'sender' then Queue.admit(child) end
end

-- For each group, the oldest held children as last read, and how many of those have been taken.
local fronts = {}

-- Each read is twice as long as the one before, so that a batch of endings costs a few commands. A listed child may
-- have been admitted or canceled since. It cannot be held again, since no script both cancels and reopens.
local function nextHeld(name)
  local front = fronts[name] or {ids = {}, taken = 0}
  while true do
    if front.taken == #front.ids then
      front = {ids = Sorted.call(FlowLayout.unadmitted(name), 'ZRANGE', 0, 2 * front.taken), taken = 0}
      Hash.preload(Layout.operations, front.ids)
    end
    fronts[name], front.taken = front, front.taken + 1
    local child = Operation.get(front.ids[front.taken])
    if child.flow.held then return child end
  end
end

function Groups.fill(group, name)
  while group.held > 0 and not Groups.isFull(group) do Groups.admit(nextHeld(name)) end
end
