-- `Store.readJournal`: finds entries in `positions:ID`, and then reads only their texts from `journal:ID`.

local request, entries, more = Call.request, {}, false
local positions = FlowLayout.positions(request.id)

-- Returns the size of the entry's text.
local function add(member)
  local position, at, size = Journal.describe(member)
  entries[#entries + 1] = {position = position, at = at}
  return size
end

local function findByNames()
  local found = {}
  for _, name in ipairs(request.names) do
    local position = Journal.positionOf(request.id, name)
    if position and not found[position] then
      found[position] = add(Sorted.call(positions, 'ZRANGE', position, position, 'BYSCORE')[1])
    end
  end
  table.sort(entries, function(a, b) return a.position < b.position end)
end

local function findPage()
  local after, bytes = '(' .. Text.digits(request.after), 0
  local members = Sorted.call(positions, 'ZRANGE', after, '+inf', 'BYSCORE', 'LIMIT', 0, request.limit + 1)
  for at = 1, math.min(#members, request.limit) do
    bytes = bytes + add(members[at])
    if bytes >= request.maxBytes then break end
  end
  more = #members > #entries
end

if request.names then findByNames() else findPage() end
local fields = {}
for at, entry in ipairs(entries) do fields[at] = entry.position end
local texts = Call.withAll('HMGET', FlowLayout.journal(request.id).key, fields)
for at, entry in ipairs(entries) do entry.text = Call.attach(texts[at]) end
return Call.answer({entries = entries, more = more, now = Call.now})
