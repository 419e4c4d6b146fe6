-- Collects the follow-ups that come due in a script, for follow-ups.lua to accept. It only reads keys.
--
-- Each ending has one entry, or more if its lines wait for different positions.
-- An entry may be stored in the list `debts`, so its fields are a stored format:
-- `cause` is the operation as it ended, in JSON with no closing brace; `position` and `result` are the operation's;
-- `due` lists the follow-ups, and `paid` counts those already accepted; `awaited` is as `awaitedPosition` returns it.

local entries, latestEntryOf = {}, {}

-- The first open position that a follow-up's line has to wait for or, if there is none, one past every position.
local function awaitedPosition(followUp, stream)
  local after = '(' .. Text.digits(Hash.get(Layout.senders, Text.join(followUp.tenant, followUp.line)) or 0)
  local looked, count = 0, 1
  -- It is nearly always the first one, so the reads begin small.
  while looked < Constants.LINE_LOOKAHEAD do
    local open = Sorted.call(Layout.open(stream), 'ZRANGE', after, '+inf', 'BYSCORE', 'LIMIT', looked, count)
    Hash.preload(Layout.followUps, open)
    for _, id in ipairs(open) do
      for _, each in ipairs(Hash.get(Layout.followUps, id) or {}) do
        if each.line == followUp.line then return Operation.get(id).position end
      end
    end
    if #open < count then break end
    looked = looked + count
    count = math.min(9 * looked, Constants.LINE_LOOKAHEAD - looked)
  end
  return Hash.get(Layout.streams, stream).last + 1
end

-- Adds the candidates that are due. One in a line is due when its cause's position closes, and a blocking failure's
-- position closes only when it is `leavingStream`. Every other candidate is due when its cause ends.
function PendingFollowUps.add(op, candidates, leavingStream)
  local blocking, due = Operation.blocksStream(op), {}
  for _, each in ipairs(candidates) do
    if (blocking and each.line and true or false) == leavingStream then due[#due + 1] = each end
  end
  if #due == 0 then return end
  local cause = string.sub(cjson.encode({
    id = op.id, status = op.status, attempt = op.attempt, position = op.position, createdAt = op.createdAt,
    startedAt = op.startedAt, finishedAt = op.finishedAt, keptUntil = op.keptUntil,
  }), 1, -2) .. ',"error":' .. (op.error or 'null')
  local entry = latestEntryOf[op]
  for _, each in ipairs(due) do
    -- This is read now, because a position that closes later also has its follow-ups accepted later.
    local awaited = each.line and op.position and awaitedPosition(each, op.stream)
    if not entry or entry.cause ~= cause or (awaited and awaited ~= (entry.awaited or awaited)) then
      entry = {cause = cause, position = op.position, due = {}, paid = 0}
      entries[#entries + 1], latestEntryOf[op] = entry, entry
    end
    entry.due[#entry.due + 1] = each
    entry.awaited = awaited or entry.awaited
    if each.withResult and op.status == 'succeeded' and not entry.result then
      entry.result = op.result or redis.call('HGET', Layout.payloadKeys.result, op.id)
    end
  end
end

-- Returns the entries so far, and forgets them.
function PendingFollowUps.take()
  local taken = entries
  entries, latestEntryOf = {}, {}
  return taken
end
