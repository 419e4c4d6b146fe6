-- Adds to an operation's journal, and forgets it: `journal:ID` and `positions:ID`. It never reads an entry's text.

local time = string.format(':%d:', Call.now)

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
  Sorted.add(FlowLayout.positions(op.id), field, field .. time .. string.format('%d', #text))
  return position
end

function Journal.delete(op, position)
  Hash.put(FlowLayout.journal(op.id), Text.digits(position), nil)
  Sorted.call(FlowLayout.positions(op.id), 'ZREMRANGEBYSCORE', position, position)
end

-- For a member of `positions:ID`: returns its entry's field in `journal:ID`, and its size.
function Journal.describe(member)
  local field, size = string.match(member, '^(%d+):%d+:(%d+)$')
  return field, tonumber(size)
end

-- For an operation that has ended, whose groups are therefore closed. Redis frees large keys in the background.
function Journal.forget(op)
  if not (op.flow and op.flow.entries) then return end
  Hash.unlink(FlowLayout.journal(op.id))
  Sorted.call(FlowLayout.positions(op.id), 'UNLINK')
  op.flow.entries, op.flow.news = nil, nil
  Pins.releaseLater(op)
end
