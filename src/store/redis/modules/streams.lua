-- Gives out positions in streams, and says whose turn it is: `streams`, `entries:STREAM` and `open:STREAM`.

-- `last` is the latest position. `stopping` counts the canceled attempts whose handlers have not yet stopped.
function Streams.count(name, field, change)
  local stream = Hash.get(Layout.streams, name) or {last = 0, stopping = 0}
  stream[field] = stream[field] + change
  Hash.put(Layout.streams, name, stream)
  return stream[field]
end

-- The id of the serial operation that may run next, if any may.
function Streams.next(name)
  if Hash.get(Layout.streams, name).stopping > 0 then return nil end
  return Sorted.call(Layout.open(name), 'ZRANGE', 0, 0)[1]
end

function Streams.readableThrough(name)
  local stream = Hash.get(Layout.streams, name)
  if not stream then return 0 end
  local _, firstOpen = Sorted.lowest(Layout.open(name))
  return (firstOpen or stream.last + 1) - 1
end

function Streams.takePosition(op)
  op.position = Streams.count(op.stream, 'last', 1)
  Sorted.add(Layout.entries(op.stream), op.position, Text.digits(op.position) .. ':' .. op.id)
  Sorted.add(Layout.open(op.stream), op.position, op.id)
end

-- Takes an operation, or the binding of an outcome that a retry left behind.
function Streams.deleteEntry(entry)
  Sorted.remove(Layout.entries(entry.stream), Text.digits(entry.position) .. ':' .. entry.id)
end
