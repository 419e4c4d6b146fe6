-- `Store.readJournal`, by names, for a side journal. It answers {position, element} for each name that is in use.

local journal, id = Call.request.journal, Call.request.id
local names, key = SideLayout.names(journal, id), SideLayout.entriesKey(journal, id)
local found, first = {}, SideLayout.span(journal, id)
Hash.preload(names, Call.request.names)
for _, name in ipairs(Call.request.names) do
  local position = Hash.get(names, name)
  if position then
    local element = redis.call('LRANGE', key, position - first, position - first)[1]
    found[#found + 1] = {position, Call.attach(element)}
  end
end
return Call.answer({found = found, now = Call.now})
