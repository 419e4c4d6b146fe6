-- Reads pages of main journals: finds entries in `positions:ID`, and reads only their texts from `journal:ID`. A page
-- has their positions and times as two texts, and the entries are attached in that order, since it may have thousands.
-- After `MOST_ENTRIES` or `MOST_BYTES` it begins no other page, and the caller asks again for the rest.

local SPANS_AT_ONCE, MOST_ENTRIES, MOST_BYTES = 100, 5000, 2 ^ 20

-- These are of the page that is being read.
local query, fields, times
local entriesRead, bytesRead = 0, 0

local function found(position, time) fields[#fields + 1], times[#times + 1] = string.format('%d', position), time end

local function spansAfter(position, limit)
  local after = '(' .. Text.digits(position)
  return Sorted.call(FlowLayout.positions(query.id), 'ZRANGE', after, '+inf', 'BYSCORE', 'LIMIT', 0, limit)
end

local function findByNames()
  local known, inOrder = {}, {}
  for _, name in ipairs(query.names) do
    local position = Journal.positionOf(query.id, name)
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
  local after, bytesLeft = query.after, query.maxBytes
  repeat
    local spans = spansAfter(after, math.min(SPANS_AT_ONCE, query.limit))
    for _, span in ipairs(spans) do
      local first, last, time, size = Journal.describe(span)
      local from = math.max(first, after + 1)
      for position = from, math.min(last, from + query.limit - #fields - 1) do found(position, time) end
      if from == first then bytesLeft = bytesLeft - size end
      if bytesLeft <= 0 or #fields >= query.limit then return end
      after = last
    end
  until #spans < SPANS_AT_ONCE
end

local function readPage()
  fields, times = {}, {}
  if query.names then findByNames() else findPage() end
  local texts = Call.withAll('HMGET', FlowLayout.journal(query.id).key, fields)
  local count, bytes, firstText = 0, 0, nil
  for at = 1, #fields do
    local number = Call.attach(texts[at])
    count, bytes, firstText = at, bytes + #texts[at], firstText or number
    if bytes >= (query.maxBytes or math.huge) then break end
  end
  entriesRead, bytesRead = entriesRead + count, bytesRead + bytes
  return {
    positions = table.concat(fields, ' ', 1, count), times = table.concat(times, ' ', 1, count), firstText = firstText,
    more = not query.names and #spansAfter(tonumber(fields[count]) or query.after, 1) > 0, now = Call.now,
  }
end

local pages = {}
for at, each in ipairs(Call.request.queries) do
  query = each
  pages[at] = readPage()
  if entriesRead >= MOST_ENTRIES or bytesRead >= MOST_BYTES then break end
end
return Call.answer(pages)
