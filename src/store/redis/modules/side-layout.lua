-- The keys of side journals, which version 2 of the schema adds to layout.lua. This is a stored format.
-- JOURNAL is `output` or `logs`.
--
-- The list `JOURNAL:ID` holds an element for each position: the time, a colon and the text. A list takes a fraction of
-- a sorted set's memory, and an append is one command. A replaced entry leaves an empty element, until it is at the
-- front. The hash `JOURNAL-names:ID` holds positions by name.
--
-- The hash `JOURNAL-spans` holds, by id, the positions of the list's first and last elements. So one command tells
-- which of a thousand journals have anything new.

local prefix, SPAN, names = Call.prefix, '<I6I6', {}

SideLayout.spans = {output = Hash.ofTexts('output-spans'), logs = Hash.ofTexts('logs-spans')}

function SideLayout.span(journal, id)
  local span = Hash.get(SideLayout.spans[journal], id)
  if span then return struct.unpack(SPAN, span) end
  return 1, 0
end

function SideLayout.saveSpan(journal, id, first, last)
  Hash.put(SideLayout.spans[journal], id, struct.pack(SPAN, first, last))
end

-- `items` are appends or ranges.
function SideLayout.preloadSpans(items)
  local ids = {output = {}, logs = {}}
  for _, item in ipairs(items) do
    local ofJournal = ids[item.journal]
    ofJournal[#ofJournal + 1] = item.id
  end
  for journal, ofJournal in pairs(ids) do Hash.preload(SideLayout.spans[journal], ofJournal) end
end

function SideLayout.entriesKey(journal, id) return prefix .. journal .. ':' .. id end

function SideLayout.names(journal, id)
  local name = journal .. '-names:' .. id
  names[name] = names[name] or Hash.new(name)
  return names[name]
end
