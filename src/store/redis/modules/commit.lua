-- Ends a script that writes: saves `store`, the changed hashes and sorted sets, and the logs, and publishes hints.

-- The counter numbers both operations and their turns in the queue.
Commit.counter = tonumber(Call.storedCounter) or 0
-- WAIT covers only its own connection's writes. So a script sets this if its answer may show another connection's.
Commit.mustWrite = false
Commit.hints = {work = false, outcome = false}
-- Set once a group with pending children has closed.
Commit.closedGroups = nil
-- The operations to add to the logs, and to delete from them.
Commit.created, Commit.removed = {}, {}

function Commit.nextNumber()
  Commit.counter, Commit.mustWrite = Commit.counter + 1, true
  return Commit.counter
end

-- Calls `visit` for each log that lists each operation. The default tenant has no log, since it is most of the whole.
local function inLogs(ops, visit)
  local whole = Layout.logKey('')
  for _, op in ipairs(ops) do
    local entry = string.format('%d-0', op.seq)
    visit(whole, entry, op.id)
    visit(whole .. ':task:' .. op.task, entry, op.id)
    if op.tenant ~= 'default' then visit(whole .. ':tenant:' .. op.tenant, entry, op.id) end
  end
end

local function saveLogs()
  inLogs(Commit.created, function(key, entry, id) redis.call('XADD', key, entry, '', id) end)
  local unlisted = {}
  inLogs(Commit.removed, function(key, entry)
    unlisted[key] = unlisted[key] or {}
    table.insert(unlisted[key], entry)
  end)
  for key, entries in pairs(unlisted) do Call.withAll('XDEL', key, entries) end
end

function Commit.answer(value)
  -- This also creates the store, at the first start or on a server that has come back empty.
  if Commit.mustWrite or Call.version ~= Call.storedVersion then
    local key = Call.prefix .. 'store'
    redis.call('HSET', key, 'version', Call.version, 'counter', Commit.counter, 'id', Call.storeId)
  end
  Hash.flushAll()
  Sorted.flushAll()
  saveLogs()
  local work, outcome = Commit.hints.work or Lanes.haveNewWork(), Commit.hints.outcome
  if work or outcome then
    redis.pcall('PUBLISH', Call.channel, Call.handle .. (work and ' work' or '') .. (outcome and ' outcome' or ''))
  end
  return Call.answer(value)
end
