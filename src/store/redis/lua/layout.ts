/** Every key of a namespace, after the prefix `{namespace}:`. `store` has the id, the version and the counter. */
export const LAYOUT: string = `
-- By id. An input or a result that came as an attachment is kept apart, so that a record is always quick to rewrite.
local operations = hash('operations', encodeOperation, decodeOperation)
local payloads = {input = prefix .. 'inputs', result = prefix .. 'results'}
-- A list of the attempts that did not succeed. The one that did, or that runs, is read from its operation.
local function attemptsKey(id) return prefix .. 'attempts:' .. id end

-- Ids by seq, for listing. A log is a Redis stream, which takes a third of a sorted set's memory.
local function logKey(name) return prefix .. 'log' .. name end
local live = sorted('live')
local endedBadly = {failed = sorted('failed'), canceled = sorted('canceled')}
-- A task's dead letters by when they failed: the seq in 15 digits, and then the id joined to the code.
local function deadLettersOf(task) return sorted('dead:' .. task) end

-- A lane is one tenant's operations of one task. Its queue holds only what can be claimed now.
local function queueOf(task, tenant) return sorted('queue:' .. join(task, tenant)) end
local function tenantsWithWork(task) return sorted('tenants:' .. task) end
local queuedCounts = hash('queued')
-- By task: see paceOf. "running" counts leases, and "stopping" those of them that are canceled.
local paces = hash('paces')
local function startsOf(task) return sorted('starts:' .. task) end
-- By task: {offered, taken}.
local notices = hash('notices')

-- The in-flight set: "fence:id" by the time when it lapses. A canceled attempt's lease can outlast its operation, so
-- it gets a row of its own: {id, seq, task, stream, attempt}.
local leases = sorted('leases')
local canceledLeases = hash('canceled-leases')

-- Timers.
local delayed, expiring, kept = sorted('delayed'), sorted('expiring'), sorted('kept')
local gaps, forgetting = sorted('gaps'), sorted('forgetting')

-- What is bound to an operation: {id, seq, previous, ...}. An outcome is one that a retry left behind in a stream.
local bindings = {key = hash('keys'), number = hash('numbers'), outcome = hash('outcomes')}

-- By id, a list of FollowUps. The debts are those that are due but were too many for one script: see follow-ups.ts.
local followUps = hash('follow-ups')
local debtsKey = prefix .. 'debts'

-- By sender: the number that it is through; the numbers that are held; and the ranges passed over, "from" by "to".
local senders = hash('senders')
local function heldOf(sender) return sorted('held:' .. sender) end
local function missingOf(sender) return sorted('missing:' .. sender) end
-- The senders that hold any number, and each one's numbers by when their holds end.
local holding = sorted('holding')
local function holdsOf(sender) return sorted('holds:' .. sender) end

-- By stream: {last, stopping}; "position:id" by position; and the ids at open positions.
local streams = hash('streams')
local function entriesOf(stream) return sorted('entries:' .. stream) end
local function openOf(stream) return sorted('open:' .. stream) end
-- The streams that a failure blocks, and each one's blocking ids by position.
local blocked = sorted('blocked')
local function blockersOf(stream) return sorted('blockers:' .. stream) end

-- By board joined to name: {at, keptUntil, text}, and the same by when they expire. A board's index is sorted as text:
-- the time of posting in 15 digits, and then the name.
local notes, expiringNotes = hash('notes'), sorted('expiring-notes')
local function postedOn(board) return sorted('posted:' .. board) end

local function postedMember(at, name)
  return string.format('%015d', at) .. name
end

-- For a name that is not on the board.
local function putUp(board, name, text, keepForMs)
  local field, keptUntil = join(board, name), now + keepForMs
  put(notes, field, {at = now, keptUntil = keptUntil, text = text})
  add(postedOn(board), 0, postedMember(now, name))
  add(expiringNotes, keptUntil, field)
end

local function splitAtColon(text)
  return string.match(text, '^([^:]*):(.*)$')
end

-- An id can be used again once its operation is removed, but a seq cannot.
local function boundOperation(binding)
  local op = get(operations, binding.id)
  return op and op.seq == binding.seq and op or nil
end

-- For an answer: the text or its attachment's number, and its size.
local function payloadOf(op, kind)
  if op[kind] then return op[kind], #op[kind] end
  local text = call('HGET', payloads[kind], op.id)
  return attach(text), #text
end

local function paceOf(task)
  return get(paces, task) or {queued = 0, ready = 0, running = 0, stopping = 0, failed = 0}
end
`;
