-- Stores status records, each in place of any with its kind and name. It first deletes some that have expired.

local records = Call.request.records
for _, field in ipairs(Sorted.due(Layout.expiringRecords, #records + Constants.EXTRA_EXPIRED_RECORDS)) do
  StatusRecords.delete(Text.unjoin(field))
end
for _, record in ipairs(records) do
  StatusRecords.delete(record.kind, record.name)
  StatusRecords.add(record.kind, record.name, record.text, record.keepForMs)
end
Hash.flushAll()
Sorted.flushAll()
return Call.answer(true)
