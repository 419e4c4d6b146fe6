-- Keeps a child from being removed while a parent needs it: `pinned:NUMBER` and `unpinning`.

function Pins.add(op)
  local flow = Operation.flow(op)
  flow.pins = (flow.pins or 0) + 1
end

function Pins.holds(op) return op.flow and op.flow.pins end

-- A sweep clears `keptUntil` when it passes over a pinned operation, so one that has none is overdue.
function Pins.release(op)
  local flow = Operation.flow(op)
  flow.pins = flow.pins > 1 and flow.pins - 1 or nil
  if not flow.pins and not op.keptUntil then Operation.keepUntil(op, Call.now) end
end

-- Pins a child for as long as the parent's journal lasts.
function Pins.addForJournal(child, parent)
  local flow = Operation.flow(parent)
  flow.pinned = flow.pinned or Commit.nextNumber()
  redis.call('RPUSH', FlowLayout.pinnedKey(flow.pinned), child.id)
  Pins.add(child)
end

-- The parent's journal has gone. It may have pinned any number of children, so sweeps release them.
function Pins.releaseLater(parent)
  local number = parent.flow.pinned
  if number then Sorted.add(FlowLayout.unpinning, number, Text.digits(number)) end
  parent.flow.pinned = nil
end

function Pins.releaseSome(limit)
  for _, number in ipairs(Sorted.call(FlowLayout.unpinning, 'ZRANGE', 0, limit - 1)) do
    local key = FlowLayout.pinnedKey(tonumber(number))
    local ids = redis.call('LPOP', key, limit)
    Hash.preload(Layout.operations, ids)
    for _, id in ipairs(ids) do Pins.release(Operation.get(id)) end
    if redis.call('LLEN', key) == 0 then Sorted.remove(FlowLayout.unpinning, number) end
    limit = limit - #ids
    if limit == 0 then return end
  end
end
