-- Reads one page of the unexpired status records of a kind, oldest first, from `posted:KIND` and `notes`.

local PAGE = 250
local request, fields, found = Call.request, {}, {}
local from = request.after and '(' .. request.after or '[' .. Text.padded(request.since)
local members = Sorted.call(Layout.recordsByTime(request.kind), 'ZRANGE', from, '+', 'BYLEX', 'LIMIT', 0, PAGE)
for at, member in ipairs(members) do fields[at] = Text.join(request.kind, Text.afterPadded(member)) end
Hash.preload(Layout.statusRecords, fields)
for at, field in ipairs(fields) do
  local record = Hash.get(Layout.statusRecords, field)
  if record.keptUntil > Call.now then
    found[#found + 1] = {name = Text.afterPadded(members[at]), text = Call.attach(record.text), at = record.at}
  end
end
return Call.answer({records = found, after = members[PAGE]})
