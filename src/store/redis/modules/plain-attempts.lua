-- Leases a plain operation, and stores its success, without decoding its record into a table, which is most of what
-- those cost. An operation is plain if its record has only the common fields, and holds its input. Each function
-- returns nothing, having changed nothing, for any other, and for one that this script has decoded already.

local operations = Layout.operations

-- Does what `lease` in claim.lua does. Returns the claimed row.
function PlainAttempts.lease(id, claim, lapsesAt)
  local stored = Hash.stored(operations, id)
  if not stored then return nil end
  local seq, turn, priority, attempt, failures, createdAt, _, _, _, keepFor, _, tenant, task, policy, _, _, input, _,
    rest = struct.unpack(Record.COMMON, stored)
  if rest <= #stored or input == '' then return nil end
  local fence = string.format('%d-%s', seq, claim.nonce)
  Hash.putStored(operations, id, struct.pack(Record.COMMON, seq, turn, priority, attempt + 1, failures, createdAt,
    Call.now, 0, 0, keepFor, 'running', tenant, task, policy, claim.worker, fence, input, ''))
  Sorted.add(Layout.leases, lapsesAt, fence .. ':' .. id)
  local waitedMs = math.max(0, Call.now - createdAt)
  return {id, fence, tenant, task, input, policy, attempt + 1, failures, false, false, waitedMs}
end

-- Does what `Leases.settle` does for a success with a short result. Returns true if it did.
function PlainAttempts.succeed(id, fence, result)
  local stored = Hash.stored(operations, id)
  if not stored or type(result) ~= 'string' then return nil end
  local seq, turn, priority, attempt, failures, createdAt, startedAt, _, _, keepFor, status, tenant, task, policy,
    worker, held, input, _, rest = struct.unpack(Record.COMMON, stored)
  if rest <= #stored or status ~= 'running' or held ~= fence then return nil end
  local keptUntil = Call.now + keepFor
  Hash.putStored(operations, id, struct.pack(Record.COMMON, seq, turn, priority, attempt, failures, createdAt,
    startedAt, Call.now, keptUntil, keepFor, 'succeeded', tenant, task, policy, worker, fence, input, result))
  Sorted.remove(Layout.leases, fence .. ':' .. id)
  Sorted.remove(Layout.live, id)
  Sorted.add(Layout.kept, keptUntil, id)
  Tasks.addRunTime(Tasks.count(task, 'running', -1), Call.now - startedAt)
  Commit.hints.outcome = true
  return true
end
