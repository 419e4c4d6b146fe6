-- `Store.ended`: finds the ids that are in neither `live` nor `suspended`.

local function notIn(set, ids)
  local seqs, absent = Call.withAll('ZMSCORE', set.key, ids), {}
  for at, id in ipairs(ids) do
    if not seqs[at] then absent[#absent + 1] = id end
  end
  return absent
end

local ended = notIn(Layout.live, Call.request.ids)
return Call.answer(Call.version > 1 and notIn(FlowLayout.suspended, ended) or ended)
