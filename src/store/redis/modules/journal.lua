-- Adds to an operation's journal, and forgets it: `journal:ID` and `positions:ID`. It never reads an entry's text.
--
-- Unnamed entries that one script adds in a row share a *span* in `positions:ID`, since a million outcomes would be
-- slow to list one by one. A named entry can be deleted, so it has a span to itself.

-- A read may fetch this much more than it was asked for, at each end of its page.
local SPAN_BYTES = 32 * 1024

local time = string.format(':%d:', Call.now)

-- For each operation, the {first, size} of the span that this script added last, unless that is a named entry's.
local openSpans = {}

local function nameField(name) return 'name:' .. name end

-- The position of the entry with a name, if there is one.
function Journal.positionOf(id, name) return tonumber(Hash.get(FlowLayout.journal(id), nameField(name))) end

-- Returns the new entry's position. `Suspensions.tell` makes it news.
function Journal.add(op, text, name)
  local flow, journal = Operation.flow(op), FlowLayout.journal(op.id)
  local position = (flow.entries or 0) + 1
  local field = string.format('%d', position)
  flow.entries = position
  Hash.put(journal, field, text)
  if name then Hash.put(journal, nameField(name), field) end
  local positions, span = FlowLayout.positions(op.id), not name and openSpans[op.id]
  if not (span and span.size + #text <= SPAN_BYTES and Sorted.undoAdd(positions)) then
    span = {first = field, size = 0}
  end
  span.size, openSpans[op.id] = span.size + #text, not name and span
  Sorted.add(positions, field, span.first .. ':' .. field .. time .. string.format('%d', span.size))
  return position
end

function Journal.delete(op, position)
  Hash.put(FlowLayout.journal(op.id), Text.digits(position), nil)
  Sorted.call(FlowLayout.positions(op.id), 'ZREMRANGEBYSCORE', position, position)
end

-- For a member of `positions:ID`: returns its first and last positions, their time as text, and their total size.
function Journal.describe(member)
  local first, last, at, size = string.match(member, '^(%d+):(%d+):(%d+):(%d+)$')
  return tonumber(first), tonumber(last), at, tonumber(size)
end

-- For an operation that has ended, whose groups are therefore closed. Redis frees large keys in the background.
function Journal.forget(op)
  if not (op.flow and op.flow.entries) then return end
  Hash.unlink(FlowLayout.journal(op.id))
  Sorted.call(FlowLayout.positions(op.id), 'UNLINK')
  op.flow.entries, op.flow.news = nil, nil
  Pins.releaseLater(op)
end
