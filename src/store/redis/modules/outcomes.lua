-- Appends children's outcomes to their parents' journals.
--
-- An ending always reaches the first group that awaits it. But any number of groups can share a child, and an append
-- can find hundreds of long results, so one script delivers only so many of those. It leaves the rest in the list
-- `undelivered`, as {set, id, status, error}, for sweeps. They stay pending meanwhile, and a success stays pinned.

local countLeft, bytesLeft = 2 * Constants.BATCH_ITEMS, Constants.BATCH_BYTES

local function hasRoom() return countLeft > 0 and bytesLeft > 0 end

-- A `ChildOutcome`. `child` is an operation that has ended, or just its id, status and error.
local function toText(membership, child)
  local label, value = '"error":', child.error
  if child.status == 'succeeded' then
    label = child.files and '"hasFiles":true,"result":' or '"result":'
    value = child.result or redis.call('HGET', Layout.payloadKeys.result, child.id)
  end
  return '{"group":"' .. membership.group .. '","index":' .. string.format('%d', membership.index)
    .. ',"id":' .. cjson.encode(child.id) .. ',"status":"' .. child.status .. '",' .. label .. value .. '}'
end

-- Returns how many bytes it wrote.
function Outcomes.deliver(membership, child)
  Memberships.unlist(membership, child.id)
  local name = membership.group
  local group = Groups.get(membership.parent, name)
  if not group then return 0 end
  local parent, text = Operation.get(membership.parent), toText(membership, child)
  Journal.add(parent, text)
  if child.files then Pins.addForJournal(child, parent) end
  Groups.countPending(group, parent, -1)
  Groups.save(parent.id, name, group)
  if Groups.isOpen(group, parent) then
    if group.failsFast and child.error then Groups.close(group, name, parent) else Groups.fill(group, name) end
  end
  if group.pending == 0 then Suspensions.tell(parent) end
  return #text
end

local function deliverCounted(membership, child)
  countLeft, bytesLeft = countLeft - 1, bytesLeft - Outcomes.deliver(membership, child)
end

-- Returns false if some of the set's memberships are left.
local function deliverToSet(set, child)
  for _, membership in ipairs(hasRoom() and Memberships.inSet(set, countLeft) or {}) do
    if not hasRoom() then break end
    Memberships.removeFromSet(set, membership)
    deliverCounted(membership, child)
  end
  return Memberships.isEmpty(set)
end

local function deliverLater(set, child)
  if child.status == 'succeeded' then Pins.add(child, set) end
  local entry = {set = set, id = child.id, status = child.status, error = child.error}
  redis.call('RPUSH', FlowLayout.undeliveredKey, cmsgpack.pack(entry))
end

-- For an operation that has just ended.
function Outcomes.deliverAll(child)
  local flow = child.flow
  if flow.held then Groups.endHold(child) end
  local first, others = Memberships.first(child), flow.others
  flow.first = nil
  -- Even a nil makes a table grow.
  if others or flow.wanted or flow.delayMs then flow.others, flow.wanted, flow.delayMs = nil, nil, nil end
  if first then Outcomes.deliver(first, child) end
  if others and not deliverToSet(others, child) then deliverLater(others, child) end
end

-- For a child that had ended before its group found it.
function Outcomes.deliverFound(membership, child)
  if hasRoom() then return deliverCounted(membership, child) end
  local set = Commit.nextNumber()
  Memberships.addToSet(set, membership)
  deliverLater(set, child)
end

function Outcomes.areOverdue() return redis.call('LLEN', FlowLayout.undeliveredKey) > 0 end

-- Delivers what earlier scripts left.
function Outcomes.deliverOverdue()
  local key = FlowLayout.undeliveredKey
  while hasRoom() do
    local stored = redis.call('LPOP', key)
    if not stored then break end
    local entry = cmsgpack.unpack(stored)
    local success = entry.status == 'succeeded' and Operation.get(entry.id)
    if not deliverToSet(entry.set, success or entry) then
      redis.call('LPUSH', key, stored)
    elseif success then
      Pins.release(entry.id, entry.set)
    end
  end
end
