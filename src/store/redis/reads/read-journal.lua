-- `Store.readJournal`: finds entries in `positions:ID`, and then reads only their texts from `journal:ID`. It answers
-- with their positions and times as two texts, and attaches the entries in that order, since a page may have thousands.

local SPANS_AT_ONCE = 100

local request = Call.request
local positions = FlowLayout.positions(request.id)
local fields, times = {}, {}

local function found(position, time) fields[#fields + 1], times[#times + 1] = string.format('%d', position), time end

local function spansAfter(position, limit)
  return Sorted.call(positions, 'ZRANGE', '(' .. Text.digits(position), '+inf', 'BYSCORE', 'LIMIT', 0, limit)
end

local function findByNames()
  local known, inOrder = {}, {}
  for _, name in ipairs(request.names) do
    local position = Journal.positionOf(request.id, name)
    if position and not known[position] then known[position], inOrder[#inOrder + 1] = true, position end
  end
  table.sort(inOrder)
  for _, position in ipairs(inOrder) do
    local _, _, time = Journal.describe(spansAfter(position - 1, 1)[1])
    found(position, time)
  end
end

-- Only whole spans have a known size, so this may find a few entries too many.
local function findPage()
  local after, bytesLeft = request.after, request.maxBytes
  repeat
    local spans = spansAfter(after, math.min(SPANS_AT_ONCE, request.limit))
    for _, span in ipairs(spans) do
      local first, last, time, size = Journal.describe(span)
      local from = math.max(first, after + 1)
      for position = from, math.min(last, from + request.limit - #fields - 1) do found(position, time) end
      if from == first then bytesLeft = bytesLeft - size end
      if bytesLeft <= 0 or #fields >= request.limit then return end
      after = last
    end
  until #spans < SPANS_AT_ONCE
end

if request.names then findByNames() else findPage() end
local texts = Call.withAll('HMGET', FlowLayout.journal(request.id).key, fields)
local count, bytesLeft, firstText = 0, request.maxBytes or math.huge, nil
for at = 1, #fields do
  local number = Call.attach(texts[at])
  count, bytesLeft, firstText = at, bytesLeft - #texts[at], firstText or number
  if bytesLeft <= 0 then break end
end
return Call.answer({
  positions = table.concat(fields, ' ', 1, count), times = table.concat(times, ' ', 1, count), firstText = firstText,
  more = not request.names and #spansAfter(tonumber(fields[count]) or request.after, 1) > 0, now = Call.now,
})
