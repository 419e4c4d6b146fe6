-- `Store.ended`: finds the ids that are not in `live`.

local ids, ended = Call.request.ids, {}
local seqs = Call.withAll('ZMSCORE', Layout.live.key, ids)
for at, id in ipairs(ids) do
  if not seqs[at] then ended[#ended + 1] = id end
end
return Call.answer(ended)
