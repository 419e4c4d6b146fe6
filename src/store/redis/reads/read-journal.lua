-- `Store.readJournal`: finds entries in `positions:ID`, and then reads only their texts from `journal:ID`. It answers
-- with the members as they are stored, and attaches their texts in the same order, since a page may have thousands.

local request = Call.request
local positions = FlowLayout.positions(request.id)

local function findByNames()
  local found, inOrder, members = {}, {}, {}
  for _, name in ipairs(request.names) do
    local position = Journal.positionOf(request.id, name)
    if position and not found[position] then found[position], inOrder[#inOrder + 1] = true, position end
  end
  table.sort(inOrder)
  for at, position in ipairs(inOrder) do
    members[at] = Sorted.call(positions, 'ZRANGE', position, position, 'BYSCORE')[1]
  end
  return members
end

local function findPage()
  local after = '(' .. Text.digits(request.after)
  return Sorted.call(positions, 'ZRANGE', after, '+inf', 'BYSCORE', 'LIMIT', 0, request.limit + 1)
end

local members = request.names and findByNames() or findPage()
local fields, bytesLeft = {}, request.maxBytes or math.huge
for at = 1, math.min(#members, request.limit or #members) do
  local field, size = Journal.describe(members[at])
  fields[at], bytesLeft = field, bytesLeft - size
  if bytesLeft <= 0 then break end
end
local texts = Call.withAll('HMGET', FlowLayout.journal(request.id).key, fields)
local firstText
for at = 1, #fields do
  local number = Call.attach(texts[at])
  firstText = firstText or number
end
return Call.answer({
  members = table.concat(members, ' ', 1, #fields), firstText = firstText, more = #members > #fields, now = Call.now,
})
