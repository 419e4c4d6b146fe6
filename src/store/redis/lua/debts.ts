import { LINE_LOOKAHEAD } from '../../store.js';

/** Notes the follow-ups that come due in a script, for `follow-ups.ts` to accept. Each debt is of one ending. */
export const DEBTS: string = `
local debts, latestDebtOf = {}, {}

-- The first open position that a follow-up's line has to wait for or, if there is none, one past every position.
local function awaitedBy(followUp, stream)
  local through = get(senders, join(followUp.tenant, followUp.line)) or 0
  local looked, count = 0, 1
  -- It is nearly always the first, so the reads begin small.
  while looked < ${LINE_LOOKAHEAD} do
    local open = ask(openOf(stream), 'ZRANGE', '(' .. digits(through), '+inf', 'BYSCORE', 'LIMIT', looked, count)
    preload(followUps, open)
    for _, id in ipairs(open) do
      for _, each in ipairs(get(followUps, id) or {}) do
        if each.line == followUp.line then return get(operations, id).position end
      end
    end
    if #open < count then break end
    looked = looked + count
    count = math.min(9 * looked, ${LINE_LOOKAHEAD} - looked)
  end
  return get(streams, stream).last + 1
end

-- A line's follow-ups are due when their cause's position closes, which for a blocking failure is when it leaves the stream.
local function owe(op, candidates, removing)
  local blocking, due = op.position and blocksStream(op), {}
  for _, each in ipairs(candidates) do
    if (blocking and each.line and true or false) == removing then due[#due + 1] = each end
  end
  if #due == 0 then return end
  local cause = string.sub(cjson.encode({
    id = op.id, status = op.status, attempt = op.attempt, position = op.position, createdAt = op.createdAt,
    startedAt = op.startedAt, finishedAt = op.finishedAt, keptUntil = op.keptUntil,
  }), 1, -2) .. ',"error":' .. (op.error or 'null')
  local debt = latestDebtOf[op]
  if not (debt and debt.cause == cause) then
    debt = {cause = cause, position = op.position, due = {}, paid = 0}
    debts[#debts + 1], latestDebtOf[op] = debt, debt
  end
  for _, each in ipairs(due) do
    debt.due[#debt.due + 1] = each
    -- As of now, since a position that closes later has its debt paid later.
    if each.line and op.position then debt.awaited = awaitedBy(each, op.stream) end
    if each.withResult and op.status == 'succeeded' and not debt.result then
      debt.result = op.result or call('HGET', payloads.result, op.id)
    end
  end
end
`;
