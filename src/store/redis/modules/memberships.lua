-- Records which children are pending in which groups, from both sides: `pending:RUN` and `memberships:NUMBER`.
--
-- A membership is {parent, run, group, index, number}, and numbers give the order of joining. Nearly every child has
-- just one, which is in its record, with '' for a parent that the record names already. Any others are in a set of
-- their own, since there is no limit to them.

local PACKED = '<sssdI6'

local function pack(each, knownParent)
  local parent = each.parent == knownParent and '' or each.parent
  return struct.pack(PACKED, parent, each.run, each.group, each.index, each.number)
end

local function unpackOne(packed, knownParent)
  local parent, run, group, index, number = struct.unpack(PACKED, packed)
  return {parent = parent == '' and knownParent or parent, run = run, group = group, index = index, number = number}
end

-- These sort by group, and then oldest first.
local function pendingMember(membership, id)
  return membership.group .. ' ' .. Text.padded(membership.number) .. id
end

-- Returns the number and the child's id in a member of `pending:RUN`.
function Memberships.describe(member)
  local rest = string.match(member, '^%S* (.*)$')
  return tonumber(string.sub(rest, 1, 15)), Text.afterPadded(rest)
end

function Memberships.addToSet(set, membership)
  Sorted.add(FlowLayout.memberships(set), membership.number, pack(membership))
end

-- The oldest memberships in a set.
function Memberships.inSet(set, limit)
  local found = Sorted.call(FlowLayout.memberships(set), 'ZRANGE', 0, limit - 1)
  for at, packed in ipairs(found) do found[at] = unpackOne(packed) end
  return found
end

function Memberships.removeFromSet(set, membership) Sorted.remove(FlowLayout.memberships(set), pack(membership)) end

function Memberships.isEmpty(set) return Sorted.call(FlowLayout.memberships(set), 'ZCARD') == 0 end

function Memberships.any(op) return op.flow and (op.flow.first or op.flow.others) end

function Memberships.first(op) return op.flow.first and unpackOne(op.flow.first, op.flow.parent) end

function Memberships.add(op, membership)
  local flow = Operation.flow(op)
  if Memberships.any(op) then
    flow.others = flow.others or Commit.nextNumber()
    Memberships.addToSet(flow.others, membership)
  else
    flow.first = pack(membership, flow.parent)
  end
  Sorted.add(FlowLayout.pending(membership.run), '0', pendingMember(membership, op.id))
end

function Memberships.unlist(membership, id)
  Sorted.remove(FlowLayout.pending(membership.run), pendingMember(membership, id))
end

-- Takes one membership from a child, and returns it.
function Memberships.take(op, number)
  local flow = Operation.flow(op)
  local first = Memberships.first(op)
  if first and first.number == number then
    flow.first = nil
    return first
  end
  local membership = unpackOne(Sorted.call(FlowLayout.memberships(flow.others), 'ZRANGE', number, number, 'BYSCORE')[1])
  Memberships.removeFromSet(flow.others, membership)
  if Memberships.isEmpty(flow.others) then flow.others = nil end
  return membership
end
