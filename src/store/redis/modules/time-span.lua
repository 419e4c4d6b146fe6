-- Finds the seqs between which operations were created in a span of time, by bisecting the stream `log`. That needs no
-- index, so it costs an accept nothing, and it finds what any version of the schema stored.
--
-- Times rise with seqs unless the clock has gone back. The span is widened by the most that it has: see commit.lua.

local setback = tonumber(Call.storedSetback) or 0

-- Returns a seq at which the operations from before `time` end.
local function lastBefore(time)
  local low, high = 0, tonumber(Call.storedCounter) or 0
  while low < high do
    local middle = math.ceil((low + high) / 2)
    local entry = redis.call('XRANGE', Layout.logKey(''), Text.digits(middle), Text.digits(high), 'COUNT', 1)[1]
    local op = entry and Operation.get(entry[2][2])
    if op and op.createdAt < time then low = op.seq else high = middle - 1 end
  end
  return low
end

-- Narrows a range of seqs, whose ends are excluded. Either time may be unset.
function TimeSpan.narrow(above, below, since, untilTime)
  if since then above = math.max(above, lastBefore(since - setback)) end
  if untilTime then below = math.min(below, lastBefore(untilTime + setback) + 1) end
  return above, below
end
