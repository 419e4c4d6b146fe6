-- A sweep's work on the groups in `closing`: it cancels their pending children, and spares those that are shared.

-- How many memberships one sweep may read, to tell whether children are shared.
local looksLeft = 2 * Constants.BATCH_ITEMS

-- Up to `limit` of the members of `pending:RUN` that an entry of `closing` stands for.
local function pendingIn(closed, limit)
  local run, start = Text.splitAtColon(closed)
  local from, to = '[' .. start, '(' .. start .. '\255'
  return Sorted.call(FlowLayout.pending(run), 'ZRANGE', from, to, 'BYLEX', 'LIMIT', 0, limit)
end

local function isOpen(membership)
  local group = Groups.get(membership.parent, membership.group)
  return group and Groups.isOpen(group, Operation.get(membership.parent))
end

-- When there are too many memberships to read, the child counts as shared. That only puts its cancellation off, since
-- each closed group gets the same outcome either way, and the last one to let go cancels it.
local function isShared(child)
  local flow = child.flow
  if flow.wanted then return true end
  if not flow.others then return false end
  if flow.first and isOpen(Memberships.first(child)) then return true end
  local count = Sorted.call(FlowLayout.memberships(flow.others), 'ZCARD')
  if count == 1 and not flow.first then return false end
  if count > looksLeft then return true end
  looksLeft = looksLeft - count
  for _, membership in ipairs(Memberships.inSet(flow.others, count)) do
    if isOpen(membership) then return true end
  end
  return false
end

-- Lists the children first, so that the groups that their cancellation closes are left to the next sweep.
local function listPending(limit)
  local numbers, ids, listed = {}, {}, {}
  for _, closed in ipairs(Sorted.call(FlowLayout.closing, 'ZRANGE', 0, limit - 1)) do
    for _, member in ipairs(pendingIn(closed, limit - #ids)) do
      -- A group that failed fast is listed again when its parent ends.
      if not listed[member] then numbers[#ids + 1], ids[#ids + 1] = Memberships.describe(member) end
      listed[member] = true
    end
    if #ids == limit then break end
  end
  return numbers, ids
end

-- Returns true if it canceled any. No outcome may be undelivered, since its child could have been reopened.
function ClosedGroups.cancelChildren(limit)
  local numbers, ids = listPending(limit)
  local canceled, canceledAny = Constants.CANCELED, false
  Hash.preload(Layout.operations, ids)
  for at, id in ipairs(ids) do
    local child = Operation.get(id)
    if Operation.isLive(child) and isShared(child) then
      local outcome = {id = id, status = 'canceled', error = canceled.error}
      Outcomes.deliver(Memberships.take(child, numbers[at]), outcome)
    elseif Operation.isLive(child) then
      Endings.cancel(child)
      canceledAny = true
    end
  end
  return canceledAny
end

-- Drops the entries that have no child left from the front of `closing`, and returns true if any entry remains.
function ClosedGroups.remain()
  local front = Sorted.call(FlowLayout.closing, 'ZRANGE', 0, Constants.BATCH_ITEMS)
  for _, closed in ipairs(front) do
    if pendingIn(closed, 1)[1] then return true end
    Sorted.remove(FlowLayout.closing, closed)
  end
  return #front > 0 and Sorted.call(FlowLayout.closing, 'ZCARD') > 0
end
