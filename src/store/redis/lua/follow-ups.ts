import { LINE_PATIENCE_MS } from '../../store.js';

/**
 * Accepts the follow-ups that `debts.ts` found to be due. A batch of endings can owe a hundred times its own size, so
 * one script accepts only so many. It stores the rest as debts, each with its cause as it ended, and the next scripts
 * pay those first. So nothing is lost, and a line's follow-ups still come in the order of their endings.
 */
export const FOLLOW_UPS: string = `
local followUpsLeft, followUpBytesLeft = 500, 16 * 2 ^ 20
local followedUp

-- A version 8 UUID. The counter makes it unique, and the handle and the time do so after a failover has turned that back.
local function newId()
  local hex = redis.sha1hex(envelope.handle .. ' ' .. time[1] .. ' ' .. time[2] .. ' ' .. digits(counter))
  return (string.gsub(hex, '^(........)(....)(...)(...)(............).*$', '%1-%2-8%3-8%4-%5'))
end

-- False if the line has no place for it.
local function joinLine(submission, line, debt)
  submission.sender = {name = line, number = debt.position, gapTimeoutMs = ${LINE_PATIENCE_MS}}
  submission.order = {stream = line, serial = true}
  local joined = acceptOne(submission).kind == 'created'
  submission.sender, submission.order = nil, nil
  -- The next sweep lets in this number, and so all that are held below it.
  local sender, below = join(submission.tenant, line), '(' .. digits(debt.awaited or 0)
  local number = ask(heldOf(sender), 'ZRANGE', below, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1)[1]
  if number then hold(sender, tonumber(number), now) end
  return joined
end

local function acceptFollowUp(followUp, debt)
  local result = followUp.withResult and debt.result or 'null'
  local input = '{"to":' .. followUp.to .. ',"cause":' .. debt.cause .. ',"result":' .. result .. '}}'
  local submission = {
    id = newId(), tenant = followUp.tenant, task = followUp.task, input = {text = input}, terms = followUp.terms,
    priority = 0,
  }
  if not (followUp.line and debt.position and joinLine(submission, followUp.line, debt)) then acceptOne(submission) end
  followUpsLeft, followUpBytesLeft, followedUp = followUpsLeft - 1, followUpBytesLeft - #input, true
end

local function mayFollowUp()
  return followUpsLeft > 0 and followUpBytesLeft > 0
end

-- False if some of it is left.
local function pay(debt)
  while debt.paid < #debt.due and mayFollowUp() do
    debt.paid = debt.paid + 1
    acceptFollowUp(debt.due[debt.paid], debt)
  end
  return debt.paid == #debt.due
end

-- Answers true if any debt is left for a later script.
local function payDebts()
  local stored = call('LLEN', debtsKey)
  while stored > 0 and mayFollowUp() do
    local debt = cmsgpack.unpack(call('LPOP', debtsKey))
    if pay(debt) then stored = stored - 1 else call('LPUSH', debtsKey, cmsgpack.pack(debt)) end
  end
  for _, debt in ipairs(debts) do
    if not pay(debt) then stored = call('RPUSH', debtsKey, cmsgpack.pack(debt)) end
  end
  debts, latestDebtOf = {}, {}
  return stored > 0
end

local function followEndings()
  if #debts > 0 then payDebts() end
end
`;
