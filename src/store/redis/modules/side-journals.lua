-- Appends to side journals, and removes them. It changes the keys in side-layout.lua.

local time = string.format('%d:', Call.now)

-- Drops the empty elements at the front of a list, and returns how many. It looks at more than the append emptied, so
-- that it catches up with any that an older entry was keeping there.
local function trim(key, emptied)
  local front, count = redis.call('LRANGE', key, 0, 2 * emptied - 1), 0
  while front[count + 1] == '' do count = count + 1 end
  if count > 0 then redis.call('LPOP', key, count) end
  return count
end

-- Binds the names of the entries that follow position `last`, and empties what they replace. Returns the new `first`.
local function bindNames(append, key, first, last)
  local names, emptied = SideLayout.names(append.journal, append.id), 0
  for at, name in ipairs(append.names) do
    if name then
      local replaced = Hash.get(names, name)
      if replaced then
        redis.call('LSET', key, replaced - first, '')
        emptied = emptied + 1
      end
      Hash.put(names, name, last + at)
    end
  end
  return emptied > 0 and first + trim(key, emptied) or first
end

local function hasTakenName(append)
  local names = SideLayout.names(append.journal, append.id)
  for at, name in ipairs(append.names) do
    if name and not append.replaces[at] and Hash.get(names, name) then return true end
  end
  return false
end

-- Sets `isLeased` on a write's appends to side journals. Finding the leases costs much less than decoding the
-- operations, and no append can end one.
function SideJournals.prepare(appends)
  local ofSides, members = {}, {}
  for _, append in ipairs(appends) do
    if append.journal then ofSides[#ofSides + 1], members[#members + 1] = append, append.fence .. ':' .. append.id end
  end
  local leases = Call.withAll('ZMSCORE', Layout.leases.key, members)
  local canceled = Call.withAll('HMGET', Layout.canceledLeases.key, members)
  for at, append in ipairs(ofSides) do append.isLeased = leases[at] and not canceled[at] end
  SideLayout.preloadSpans(ofSides)
end

-- Returns the position of the last entry, or the kind of the refusal. See `carrySideAppend` for the request's form.
function SideJournals.append(append, outOfMemory)
  local journal, id, texts = append.journal, append.id, append.texts
  if not append.isLeased then return 'lost' end
  if append.names and hasTakenName(append) then return 'taken' end
  if outOfMemory then return 'unavailable' end

  local key, first, last = SideLayout.entriesKey(journal, id), SideLayout.span(journal, id)
  for at = 1, #texts do texts[at] = time .. Call.textOf(texts[at]) end
  Call.withAll('RPUSH', key, texts)
  if append.names then first = bindNames(append, key, first, last) end
  SideLayout.saveSpan(journal, id, first, last + #texts)
  -- Only the first append reads or writes the operation.
  if last == 0 then Operation.flow(Operation.get(id))[journal] = true end
  if journal == 'output' then Commit.hints.output = true end
  return last + #texts
end

function SideJournals.remove(op)
  for journal, spans in pairs(SideLayout.spans) do
    if op.flow[journal] then
      Hash.put(spans, op.id, nil)
      Hash.unlink(SideLayout.names(journal, op.id))
      redis.call('UNLINK', SideLayout.entriesKey(journal, op.id))
    end
  end
end
