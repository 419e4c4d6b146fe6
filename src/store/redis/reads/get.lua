-- `Store.get`: reads operations, with their outlooks and, on request, their payloads. A missing one is false.

local request, records = Call.request, {}
Hash.preload(Layout.operations, request.ids)
for at, id in ipairs(request.ids) do
  local op = Operation.get(id)
  local record = op and Views.withOutlook(op)
  if op and request.input then record.input = Operation.payload(op, 'input') end
  if op and request.result and op.status == 'succeeded' then record.result = Operation.payload(op, 'result') end
  records[at] = record or false
end
return Call.answer(records)
