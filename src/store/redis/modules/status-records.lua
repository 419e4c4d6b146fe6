-- Adds and deletes status records, in `notes`, `expiring-notes` and `posted:KIND`.

-- There must be no record of this kind and name already.
function StatusRecords.add(kind, name, text, keepForMs)
  local field, keptUntil = Text.join(kind, name), Call.now + keepForMs
  Hash.put(Layout.statusRecords, field, {at = Call.now, keptUntil = keptUntil, text = text})
  Sorted.add(Layout.recordsByTime(kind), 0, Text.padded(Call.now) .. name)
  Sorted.add(Layout.expiringRecords, keptUntil, field)
end

function StatusRecords.delete(kind, name)
  local field = Text.join(kind, name)
  local record = Hash.get(Layout.statusRecords, field)
  if not record then return end
  Hash.put(Layout.statusRecords, field, nil)
  Sorted.remove(Layout.recordsByTime(kind), Text.padded(record.at) .. name)
  Sorted.remove(Layout.expiringRecords, field)
end

-- Lists an attempt's folder of files for removal.
function StatusRecords.addFolder(kind, attempt)
  local name = attempt.id .. '.' .. attempt.fence
  -- Unlike a fence, a submission's folder can come again under the same id.
  StatusRecords.delete(kind, name)
  StatusRecords.add(kind, name, '', Constants.FILES_RECORD_MS)
end
