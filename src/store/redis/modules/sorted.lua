-- A Redis sorted set that sends a run of additions, or of removals, as one command.

local prefix, sets = Call.prefix, {}

-- A set's `pending` holds the arguments of the one `command` that has yet to be sent.
function Sorted.named(name)
  local set = sets[name]
  if not set then
    set = {key = prefix .. name}
    sets[name] = set
  end
  return set
end

local function flush(set)
  if not set.command then return end
  Call.withAll(set.command, set.key, set.pending)
  set.command = nil
end

local function pendingFor(set, command)
  if set.command ~= command then
    flush(set)
    set.command, set.pending = command, {}
  end
  return set.pending
end

function Sorted.add(set, score, member)
  local pending = pendingFor(set, 'ZADD')
  local count = #pending
  -- Redis is slow to turn a number into text, and a batch's timers mostly share their score.
  if score ~= set.score then
    set.score, set.scoreText = score, nil
  else
    set.scoreText = set.scoreText or string.format('%.17g', score)
  end
  pending[count + 1], pending[count + 2] = set.scoreText or score, member
end

-- Takes back the set's last change, if that is an addition that has not been sent. Returns true if it did.
function Sorted.undoAdd(set)
  if set.command ~= 'ZADD' then return false end
  local count = #set.pending
  set.pending[count], set.pending[count - 1] = nil, nil
  return true
end

function Sorted.remove(set, member)
  local pending = pendingFor(set, 'ZREM')
  pending[#pending + 1] = member
end

function Sorted.flushAll()
  for _, set in pairs(sets) do flush(set) end
end

-- Runs any other command on a set, after the changes so far.
function Sorted.call(set, command, ...)
  flush(set)
  return redis.call(command, set.key, ...)
end

-- Returns the first member and its score.
function Sorted.lowest(set)
  local found = Sorted.call(set, 'ZRANGE', 0, 0, 'WITHSCORES')
  return found[1], tonumber(found[2])
end

-- For a set whose scores are times: the members whose time has come.
function Sorted.due(set, limit) return Sorted.call(set, 'ZRANGE', '-inf', Call.now, 'BYSCORE', 'LIMIT', 0, limit) end
