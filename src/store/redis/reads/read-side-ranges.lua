-- `Store.readJournals`, for side journals. The elements of all the pages are attached as one text, with a NUL between
-- them, since that is much quicker to send and to parse than thousands of attachments.
--
-- `pages` has four numbers for each page that is not empty: its range's index, its first position, how many elements
-- it has, and 1 if there are more. A script reads only so much. If it stops early, `rest` says where to go on.

local ranges, elements, pages = Call.request.ranges, {}, {}
local countLeft, bytesLeft = 20 * Constants.BATCH_ITEMS, Constants.BATCH_BYTES

-- The first read of a list is short, since its entries may be large. Later ones double.
local FIRST_READ = 16

local function isFull(range) return range.limit <= 0 or range.maxBytes <= 0 end

-- Takes elements until the page is full, and moves the range past them.
local function takeFrom(found, range)
  for _, element in ipairs(found) do
    elements[#elements + 1], range.after = element, range.after + 1
    countLeft, bytesLeft = countLeft - 1, bytesLeft - #element
    if element ~= '' then
      range.limit = range.limit - 1
      range.maxBytes = range.maxBytes - (#element - string.find(element, ':', 1, true))
      if isFull(range) then return end
    end
  end
end

-- Returns false if the script has no room for the rest of the page.
local function readPage(index, range)
  local first, last = SideLayout.span(range.journal, range.id)
  range.after = math.max(range.after, first - 1)
  if range.after >= last then return true end
  local key, from, size = SideLayout.entriesKey(range.journal, range.id), range.after + 1, FIRST_READ
  -- A page has at least one entry, however small its `maxBytes`.
  range.maxBytes = math.max(range.maxBytes, 1)
  while range.after < last and not isFull(range) and countLeft > 0 and bytesLeft > 0 do
    local start = range.after + 1 - first
    takeFrom(redis.call('LRANGE', key, start, start + size - 1), range)
    size = math.min(2 * size, Constants.BATCH_ITEMS)
  end
  local count = #pages
  pages[count + 1], pages[count + 2] = index - 1, from
  pages[count + 3], pages[count + 4] = range.after + 1 - from, range.after < last and 1 or 0
  return range.after == last or isFull(range)
end

SideLayout.preloadSpans(ranges)
local rest
for index, range in ipairs(ranges) do
  if not readPage(index, range) then
    rest = {index = index - 1, range = range}
    break
  end
end
return Call.answer({pages = pages, elements = Call.attach(table.concat(elements, '\0')), rest = rest, now = Call.now})
