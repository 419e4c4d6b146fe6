-- Encodes an operation as one string, for the hash `operations`. This is a stored format. It touches no key.

-- The fields that every operation comes to have are a struct, in which 0 or '' means unset.
local COMMON = '<I6I6i2I4I4I6I6I6ddssssssss'
Record.COMMON = COMMON

-- Most children have only a few fields more, which follow as a second struct: CHILD_MARK, `dueAt`, `waitsFor`, and the
-- flow's `held`, `parent`, `lineage` and `first`. No MessagePack value begins with that mark.
local CHILD, CHILD_MARK = '<BdsBssI4c0', 0xc1
local WHOLE_CHILD = COMMON .. CHILD

-- Otherwise the other fields follow as a MessagePack list, which a plain operation omits. Add new ones only at the end.
-- If `flow` is the only one, its map takes the place of the list.
--   waitsFor   What a queued operation (see queue.lua) or a suspended one waits for.
--   stopping   Set while a canceled attempt keeps its lease.
--   last...    The head of a chain of bindings: see `Operation.bind`.
--   followed   Set if the operation has follow-ups.
--   dueAt      When a queued operation comes due, if that is later than its creation.
--   unfetched  How many submits have yet to fetch the result. Unset means 1.
--   flow       A map of all that version 2 of the schema adds, which a plain operation lacks. Any field may be unset.
--     entries, news    The positions of the journal's last entry, and of its last news.
--     folders          The fences whose files it keeps, each after a space.
--     seen, wakeAt     As in its suspension.
--     uncharged        As in `Claimed`.
--     unlistedStart    When the latest attempt that is not in `attempts:ID` started.
--     run, awaited     As a parent: see groups.lua.
--     parent, lineage  As a child.
--     first, others    The groups in which it is pending: see memberships.lua.
--     wanted           Set if an outside caller wants it, so that a closed group spares it.
--     held, delayMs    Set while it waits for its group's width, with the delay that is to follow.
--     hasPins, pinned  Whether it has pins, and the number of its list of the children that it pins: see pins.lua.
--     gates            Its gates, as text: see gate-lists.lua.
--     passed, started  How far it is through them: see gates.lua.
--     tags             A list.
--     output, logs     Set once it has that side journal.
--     entriesAtCancel  As in `OperationRecord`.
local RARE = {
  'waitsFor', 'notBefore', 'expiresAt', 'startWithin', 'keepFailedFor', 'alone', 'stopping',
  'stream', 'position', 'serial', 'block', 'progress', 'files', 'code', 'error',
  'lastKey', 'lastNumber', 'lastOutcome', 'followed', 'dueAt', 'unfetched', 'flow',
}

local function isOnlyChild(flow)
  for field in pairs(flow) do
    if field ~= 'parent' and field ~= 'lineage' and field ~= 'first' and field ~= 'held' then return false end
  end
  return flow.parent and flow.lineage ~= ''
end

-- Packs the common fields, and then any others that the format has.
local function pack(format, op, ...)
  return struct.pack(format, op.seq, op.turn or 0, op.priority, op.attempt, op.failures,
    op.createdAt, op.startedAt or 0, op.finishedAt or 0, op.keptUntil or 0, op.keepFor,
    op.status, op.tenant, op.task, op.policy, op.worker or '', op.fence or '', op.input or '', op.result or '', ...)
end

local function encodeChild(op, flow)
  local first = flow.first or ''
  return pack(WHOLE_CHILD, op, CHILD_MARK, op.dueAt or 0, op.waitsFor or '',
    flow.held and 1 or 0, flow.parent, flow.lineage or '', #first, first)
end

local function decodeChild(op, stored, from)
  local _, dueAt, waitsFor, held, parent, lineage, first = struct.unpack(CHILD, stored, from)
  if dueAt ~= 0 then op.dueAt = dueAt end
  if waitsFor ~= '' then op.waitsFor = waitsFor end
  op.flow = {
    held = held == 1 or nil, parent = parent,
    lineage = lineage ~= '' and lineage or nil, first = first ~= '' and first or nil,
  }
  return op
end

function Record.encode(op)
  -- Both lists repeat RARE, because loops over it would slow a batch by several percent. A test compares all three.
  if not (op.notBefore or op.expiresAt or op.startWithin or op.keepFailedFor or op.alone or op.stopping
    or op.stream or op.position or op.serial or op.block or op.progress or op.files or op.code or op.error
    or op.lastKey or op.lastNumber or op.lastOutcome or op.followed or op.unfetched) then
    local flow = op.flow
    if flow and isOnlyChild(flow) then return encodeChild(op, flow) end
    if not (flow or op.waitsFor or op.dueAt) then return pack(COMMON, op) end
    if not (op.waitsFor or op.dueAt) then return pack(COMMON, op) .. cmsgpack.pack(flow) end
  end
  return pack(COMMON, op) .. cmsgpack.pack({
    op.waitsFor or false, op.notBefore or false, op.expiresAt or false, op.startWithin or false,
    op.keepFailedFor or false, op.alone or false, op.stopping or false, op.stream or false, op.position or false,
    op.serial or false, op.block or false, op.progress or false, op.files or false, op.code or false, op.error or false,
    op.lastKey or false, op.lastNumber or false, op.lastOutcome or false, op.followed or false, op.dueAt or false,
    op.unfetched or false, op.flow or false,
  })
end

-- The task follows the numbers, the status and the tenant. Loading must not use struct, which may be missing.
local textsFrom
function Record.taskOf(stored)
  textsFrom = textsFrom or struct.size(string.match(COMMON, '^[^s]+')) + 1
  return (select(3, struct.unpack('sss', stored, textsFrom)))
end

function Record.decode(stored, id)
  local seq, turn, priority, attempt, failures, createdAt, startedAt, finishedAt, keptUntil, keepFor,
    status, tenant, task, policy, worker, fence, input, result, rest = struct.unpack(COMMON, stored)
  local op = {
    id = id, seq = seq, priority = priority, attempt = attempt, failures = failures, createdAt = createdAt,
    keepFor = keepFor, status = status, tenant = tenant, task = task, policy = policy,
    turn = turn ~= 0 and turn or nil,
    startedAt = startedAt ~= 0 and startedAt or nil,
    finishedAt = finishedAt ~= 0 and finishedAt or nil,
    keptUntil = keptUntil ~= 0 and keptUntil or nil,
    worker = worker ~= '' and worker or nil,
    fence = fence ~= '' and fence or nil,
    input = input ~= '' and input or nil,
    result = result ~= '' and result or nil,
  }
  if rest > #stored then return op end
  if string.byte(stored, rest) == CHILD_MARK then return decodeChild(op, stored, rest) end
  local values = cmsgpack.unpack(string.sub(stored, rest))
  if values[1] == nil then
    op.flow = values
    return op
  end
  for at = 1, #RARE do
    if values[at] then op[RARE[at]] = values[at] end
  end
  return op
end
