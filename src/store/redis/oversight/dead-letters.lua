-- Groups one page of a task's dead letters by code, latest first. It reads only `dead:TASK`.

local request, groups, byCode = Call.request, {}, {}
for _, member in ipairs(Sorted.call(Layout.deadLetters(request.task), 'ZRANGE', request.from, request.to, 'REV')) do
  local id, code = Text.unjoin(Text.afterPadded(member))
  if not byCode[code] then
    byCode[code] = {task = request.task, code = code, id = id, count = 0}
    groups[#groups + 1] = byCode[code]
  end
  byCode[code].count = byCode[code].count + 1
end
return Call.answer(groups)
