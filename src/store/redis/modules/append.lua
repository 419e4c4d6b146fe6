-- Applies one `Append` to a main journal: checks it, adds its entries, and accepts its children.

local function refusalOf(op, append, outOfMemory)
  if not (op and Operation.isLive(op)) or (append.fence and op.fence ~= append.fence) then return 'lost' end
  for _, entry in ipairs(append.entries) do
    if entry.name and not entry.replaces and Journal.positionOf(op.id, entry.name) then return 'taken' end
  end
  local children = append.children
  local group = children and children.group and Groups.get(op.id, children.group.name)
  if group and not Groups.isOpen(group, op) then return 'closed' end
  if children and outOfMemory then return 'unavailable' end
end

local function addEntry(op, entry)
  local replaced = entry.name and entry.replaces and Journal.positionOf(op.id, entry.name)
  if replaced then Journal.delete(op, replaced) end
  return Journal.add(op, Call.textOf(entry.text), entry.name)
end

-- Returns one child's submission, given that of the child before, whose table it may reuse. See `carrySubmissions`.
local function submissionAt(children, at, previous)
  local submission = children.settings[at] or previous
  submission.id, submission.input = children.ids[at], children.inputs[at]
  return submission
end

local function acceptIntoGroup(parent, children)
  local name, indexes = children.group.name, children.group.indexes
  local group, found = Groups.get(parent.id, name) or Groups.create(parent, children.group), {}
  Groups.save(parent.id, name, group)
  local origin, submission = {parent = parent.id, lineage = children.lineage, awaits = true}, nil
  for at = 1, #children.ids do
    submission, origin.holds = submissionAt(children, at, submission), Groups.isFull(group) or nil
    local child = Accept.child(submission, origin)
    local number = Commit.nextNumber()
    local membership = {parent = parent.id, run = group.run, group = name, index = indexes[at], number = number}
    if Operation.isLive(child) then
      Memberships.add(child, membership)
      Groups.countPending(group, parent, 1)
      if child.flow.held then Groups.hold(group, membership, child) end
    else
      found[#found + 1] = {membership, child}
    end
  end
  -- These are counted last, so that they take none of the width, and together, so that only the last can be news.
  Groups.countPending(group, parent, #found)
  for _, each in ipairs(found) do Outcomes.deliverFound(each[1], each[2]) end
end

local function acceptChildren(parent, children)
  Hash.preload(Layout.operations, children.ids)
  if children.group then return acceptIntoGroup(parent, children) end
  local origin, submission = {parent = parent.id, lineage = children.lineage}, nil
  for at = 1, #children.ids do
    submission = submissionAt(children, at, submission)
    Accept.child(submission, origin)
  end
end

-- Returns the position of the last entry, or the kind of the refusal.
function Append.apply(append, outOfMemory)
  local op, position = Operation.get(append.id), nil
  local refusal = refusalOf(op, append, outOfMemory)
  if refusal then return refusal end
  for _, entry in ipairs(append.entries) do position = addEntry(op, entry) end
  if append.keepsFiles and append.fence then Operation.keepFolder(op, append.fence) end
  if append.resetsFailures then op.failures = 0 end
  if append.children then acceptChildren(op, append.children) end
  if not append.fence then Suspensions.tell(op) end
  return position
end
