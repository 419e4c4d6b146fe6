/**
 * A stored format: fields are only ever added at the end. A plain operation has none of these, and pays nothing for them.
 * `waitsFor` is as in `queue.ts`, `stopping` is set while a canceled attempt keeps its lease, and each `last…` is the
 * head of a chain (see `endings.ts`). `followed` is set if it has follow-ups, and `dueAt` while it is queued
 * and came due later than its creation. `unfetched` counts the submits that have yet to fetch the result, and unset is 1.
 */
const RARE_FIELDS = [
  ...['waitsFor', 'notBefore', 'expiresAt', 'startWithin', 'keepFailedFor', 'alone', 'stopping'],
  ...['stream', 'position', 'serial', 'block', 'progress', 'files', 'code', 'error'],
  ...['lastKey', 'lastNumber', 'lastOutcome', 'followed', 'dueAt', 'unfetched'],
].map((name) => `op.${name}`);

/** An operation as one string. The fields that every operation comes to have are a struct, where 0 or '' is unset. */
export const RECORD: string = `
local RECORD = '<I6I6i2I4I4I6I6I6ddssssssss'

local function encodeOperation(op)
  local common = struct.pack(RECORD, op.seq, op.turn or 0, op.priority, op.attempt, op.failures,
    op.createdAt, op.startedAt or 0, op.finishedAt or 0, op.keptUntil or 0, op.keepFor,
    op.status, op.tenant, op.task, op.policy, op.worker or '', op.fence or '', op.input or '', op.result or '')
  if not (${RARE_FIELDS.join(' or ')}) then return common end
  return common .. cmsgpack.pack({${RARE_FIELDS.map((field) => `${field} or false`).join(', ')}})
end

local function decodeOperation(stored, id)
  local seq, turn, priority, attempt, failures, createdAt, startedAt, finishedAt, keptUntil, keepFor,
    status, tenant, task, policy, worker, fence, input, result, rest = struct.unpack(RECORD, stored)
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
  if rest <= #stored then
    local rare = cmsgpack.unpack(string.sub(stored, rest))
    ${RARE_FIELDS.map((field, at) => `if rare[${at + 1}] then ${field} = rare[${at + 1}] end`).join('\n    ')}
  end
  return op
end
`;
