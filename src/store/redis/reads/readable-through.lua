-- `Store.readableThrough`: reads `streams`, and the first of each `open:STREAM`.

local positions = {}
for at, each in ipairs(Call.request.streams) do
  positions[at] = Streams.readableThrough(Text.join(each.tenant, each.stream))
end
return Call.answer(positions)
