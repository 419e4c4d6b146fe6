-- Keeps a child from being removed while a parent needs it: `pins:ID`, `pinned:NUMBER` and `unpinning`.
-- A pin is the number of what needs the child: a journal's list `pinned:NUMBER`, or a set that awaits its outcome.

-- A child with more pins than this stays pinned until sweeps have released some.
local MOST_CHECKED = 20

function Pins.add(op, number)
  Operation.flow(op).hasPins = true
  Sorted.add(FlowLayout.pins(op.id), number, Text.digits(number))
end

-- For an operation with `hasPins`. The pin of a journal that has gone does not count, even before a sweep releases it.
function Pins.hold(op)
  for at, number in ipairs(Sorted.call(FlowLayout.pins(op.id), 'ZRANGE', 0, MOST_CHECKED)) do
    if at > MOST_CHECKED or not Sorted.call(FlowLayout.unpinning, 'ZSCORE', number) then return true end
  end
  return false
end

-- The operation may have been removed since, and its id used again.
function Pins.release(id, number)
  local pins = FlowLayout.pins(id)
  if Sorted.call(pins, 'ZREM', Text.digits(number)) == 0 or Sorted.call(pins, 'ZCARD') > 0 then return end
  local op = Operation.get(id)
  Operation.flow(op).hasPins = nil
  -- A sweep clears `keptUntil` when it passes over a pinned operation, so one that has none is overdue.
  if not op.keptUntil then Operation.keepUntil(op, Call.now) end
end

-- Pins a child for as long as the parent's journal lasts.
function Pins.addForJournal(child, parent)
  local flow = Operation.flow(parent)
  flow.pinned = flow.pinned or Commit.nextNumber()
  redis.call('RPUSH', FlowLayout.pinnedKey(flow.pinned), child.id)
  Pins.add(child, flow.pinned)
end

-- The parent's journal has gone. It may have pinned any number of children, so sweeps release them.
function Pins.releaseLater(parent)
  local number = parent.flow.pinned
  if number then Sorted.add(FlowLayout.unpinning, number, Text.digits(number)) end
  parent.flow.pinned = nil
end

function Pins.releaseSome(limit)
  for _, member in ipairs(Sorted.call(FlowLayout.unpinning, 'ZRANGE', 0, limit - 1)) do
    local number = tonumber(member)
    local ids = redis.call('LPOP', FlowLayout.pinnedKey(number), limit)
    Hash.preload(Layout.operations, ids)
    for _, id in ipairs(ids) do Pins.release(id, number) end
    if redis.call('LLEN', FlowLayout.pinnedKey(number)) == 0 then Sorted.remove(FlowLayout.unpinning, member) end
    limit = limit - #ids
    if limit == 0 then return end
  end
end
