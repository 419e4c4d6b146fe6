-- Accepts pending follow-ups as new operations. A batch of endings can cause a hundred times its own size in them, so
-- one script accepts only so many. It stores the rest in the list `debts`, and later scripts accept those first. So
-- none is lost, and a line's follow-ups still come in the order of their endings.

local countLeft, bytesLeft = Constants.REDIS_FOLLOW_UP_BATCH, Constants.BATCH_BYTES

-- A version 8 UUID. The counter makes it unique. If a failover has turned the counter back, the handle and time do.
local function newId()
  local seed = table.concat({Call.handle, Call.time[1], Call.time[2], Text.digits(Commit.counter)}, ' ')
  return (string.gsub(redis.sha1hex(seed), '^(........)(....)(...)(...)(............).*$', '%1-%2-8%3-8%4-%5'))
end

-- Returns false if the line has no place for the submission.
local function joinLine(submission, line, entry)
  submission.sender = {name = line, number = entry.position, gapTimeoutMs = Constants.LINE_PATIENCE_MS}
  submission.order = {stream = line, serial = true}
  local joined = Accept.submission(submission).kind == 'created'
  submission.sender, submission.order = nil, nil
  -- End the hold on the highest number below the awaited position. The next sweep lets in all numbers up to it.
  local sender, below = Text.join(submission.tenant, line), '(' .. Text.digits(entry.awaited or 0)
  local number = Sorted.call(Layout.held(sender), 'ZRANGE', below, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1)[1]
  if number then Senders.hold(sender, tonumber(number), Call.now) end
  return joined
end

local function acceptFollowUp(followUp, entry)
  local result = followUp.withResult and entry.result or 'null'
  local input = '{"to":' .. followUp.to .. ',"cause":' .. entry.cause .. ',"result":' .. result .. '}}'
  local submission = {
    id = newId(), tenant = followUp.tenant, task = followUp.task, input = {text = input}, terms = followUp.terms,
    priority = 0,
  }
  local joined = followUp.line and entry.position and joinLine(submission, followUp.line, entry)
  if not joined then Accept.submission(submission) end
  countLeft, bytesLeft = countLeft - 1, bytesLeft - #input
  FollowUps.acceptedAny = true
end

local function hasRoom() return countLeft > 0 and bytesLeft > 0 end

-- Returns false if some of the entry's follow-ups are left.
local function acceptEntry(entry)
  while entry.paid < #entry.due and hasRoom() do
    entry.paid = entry.paid + 1
    acceptFollowUp(entry.due[entry.paid], entry)
  end
  return entry.paid == #entry.due
end

-- Accepts the stored entries and then this script's own. Returns true if it leaves any for a later script.
-- If this script has none of its own, it looks for stored ones only when `always` is set.
function FollowUps.acceptPending(always)
  local key, own = Layout.pendingFollowUpsKey, PendingFollowUps.take()
  if #own == 0 and not always then return false end
  local stored = redis.call('LLEN', key)
  while stored > 0 and hasRoom() do
    local entry = cmsgpack.unpack(redis.call('LPOP', key))
    if acceptEntry(entry) then stored = stored - 1 else redis.call('LPUSH', key, cmsgpack.pack(entry)) end
  end
  for _, entry in ipairs(own) do
    if not acceptEntry(entry) then stored = redis.call('RPUSH', key, cmsgpack.pack(entry)) end
  end
  return stored > 0
end
