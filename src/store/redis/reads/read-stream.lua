-- `Store.readStream`: reads the outcomes in `entries:STREAM`, up to the stream's first open position.

local request = Call.request
local name, after = Text.join(request.tenant, request.stream), '(' .. Text.digits(request.after)
local readable = Streams.readableThrough(name)

-- Returns an entry and its size. There is none if its operation has been removed, and the sweep has yet to delete it.
local function entryAt(position, id)
  local op = Operation.get(id)
  local outcome = op
  if not (op and op.stream == name and op.position == position) then
    outcome = Hash.get(Layout.bindings.outcome, Text.join(name, Text.digits(position)))
    if not Operation.boundTo(outcome) then return nil, 0 end
  end
  local entry, size = {position = position, id = id, status = outcome.status, error = outcome.error}, 0
  if outcome.status == 'succeeded' then entry.result, size = Operation.payload(op, 'result') end
  return entry, size
end

local members = Sorted.call(Layout.entries(name), 'ZRANGE', after, readable, 'BYSCORE', 'LIMIT', 0, request.limit)
local entries, bytes = {}, 0
for at, member in ipairs(members) do
  local position, id = Text.splitAtColon(member)
  local entry, size = entryAt(tonumber(position), id)
  entries[#entries + 1], bytes = entry, bytes + size
  if at == request.limit or bytes >= request.maxBytes then
    return Call.answer({entries = entries, through = tonumber(position)})
  end
end
return Call.answer({entries = entries, through = readable})
