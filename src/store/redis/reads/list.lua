-- `Store.list`: reads one window of ids beyond the cursor from a log, a set by status or `leases`, and filters them.

local WINDOW, FILTERS = Constants.REDIS_LIST_WINDOW, {'tenant', 'task', 'status', 'code'}
local request, oldestFirst, cursor = Call.request, Call.request.oldestFirst, Call.request.cursor

local function fromLog(suffix)
  local command, to = oldestFirst and 'XRANGE' or 'XREVRANGE', oldestFirst and '+' or '-'
  local entries = redis.call(command, Layout.logKey(suffix), '(' .. cursor .. '-0', to, 'COUNT', WINDOW)
  for at, entry in ipairs(entries) do entries[at] = entry[2][2] end
  return entries
end

local function fromSet(set, ...)
  if oldestFirst then return Sorted.call(set, 'ZRANGE', '(' .. cursor, '+inf', 'BYSCORE', 'LIMIT', 0, WINDOW, ...) end
  return Sorted.call(set, 'ZRANGE', '(' .. cursor, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, WINDOW, ...)
end

-- There are never more leases than the workers' concurrency, so they are sorted here, among a window of the suspended
-- operations. A fence begins with its seq.
local function fromRunning()
  local sign, seqs, idAt = oldestFirst and 1 or -1, {}, {}
  local beyond, canceled = sign * cursor, {}
  for _, member in ipairs(redis.call('HKEYS', Layout.canceledLeases.key)) do canceled[member] = true end
  for _, member in ipairs(Sorted.call(Layout.leases, 'ZRANGE', 0, -1)) do
    local seq, id = string.match(member, '^(%d+)[^:]*:(.*)$')
    seq = sign * seq
    if seq > beyond and not canceled[member] then seqs[#seqs + 1], idAt[seq] = seq, id end
  end
  local suspended = fromSet(FlowLayout.suspended, 'WITHSCORES')
  for at = 1, #suspended, 2 do
    local seq = sign * suspended[at + 1]
    seqs[#seqs + 1], idAt[seq] = seq, suspended[at]
  end
  table.sort(seqs)
  local ids = {}
  for at = 1, math.min(#seqs, WINDOW) do ids[at] = idAt[seqs[at]] end
  return ids
end

-- Uses the narrowest source that holds every match.
local function readWindow()
  if not oldestFirst and tonumber(cursor) == 0 then return {} end
  if request.status == 'running' then return fromRunning() end
  if request.status == 'queued' then return fromSet(Layout.live) end
  if Layout.unsuccessful[request.status] then return fromSet(Layout.unsuccessful[request.status]) end
  if request.tenant and request.tenant ~= 'default' then return fromLog(':tenant:' .. request.tenant) end
  return fromLog(request.task and ':task:' .. request.task or '')
end

local function matches(op)
  for _, field in ipairs(FILTERS) do
    if request[field] and request[field] ~= op[field] then return false end
  end
  return true
end

local ids, records, seen = readWindow(), {}, nil
for _, id in ipairs(ids) do
  local op = Operation.get(id)
  if matches(op) then
    if #records == request.limit then return Call.answer({operations = records, next = Text.digits(seen)}) end
    records[#records + 1] = Views.record(op)
  end
  seen = op.seq
end
return Call.answer({operations = records, next = #ids == WINDOW and Text.digits(seen) or nil})
