-- Every script begins here. This reads the request and the key `store`, and builds the reply.
--
-- A request and its answer are JSON, in which users' JSON text is only ever a string. A long text travels beside them
-- as an attachment, and its number takes its place. The reply is {time, answer, store id, attachments...}. A script
-- that began too late replies {time}, and one that found a newer schema replies {time, version}.
--
-- Redis never rolls a script back, so every refusal must come before the first write. The server checks its memory,
-- disk and role before it starts a script, and this file checks the deadline and the schema.

local envelope, time = cjson.decode(ARGV[1]), redis.call('TIME')
local serverNow = time[1] * 1000 + math.floor(time[2] / 1000)
if serverNow > envelope.deadline then return {serverNow} end

local version, counter, id, latest, setback =
  unpack(redis.call('HMGET', KEYS[1] .. 'store', 'version', 'counter', 'id', 'latest', 'setback'))
version = tonumber(version)
if version and version > Constants.SCHEMA_VERSION then return {serverNow, version} end

Call.prefix, Call.request, Call.handle, Call.channel = KEYS[1], envelope.request, envelope.handle, envelope.channel
Call.time, Call.now = time, envelope.now or serverNow
-- On a server that has come back empty, the first handle to write gives the store its id, and the others adopt it.
Call.storeId, Call.storedVersion, Call.storedCounter = id or envelope.storeId, version, counter
Call.storedLatest, Call.storedSetback = latest, setback
-- The version that the store has once this script has ended: see `Operation.flow`.
Call.version = version or 1

local reply = {serverNow, false, Call.storeId}

function Call.attach(text)
  reply[#reply + 1] = text
  return #reply - 1
end

-- A text of the request, which is either there or the number of an attachment.
function Call.textOf(carried) return type(carried) == 'string' and carried or ARGV[carried] end

function Call.answer(value)
  reply[2] = cjson.encode(value)
  return reply
end

-- `unpack` fails at 8,000 values. This number is even, so that no pair is split.
local MAX_ARGUMENTS = 4000

-- Runs a command with any number of arguments, and joins its replies if they are lists. With none it does nothing.
function Call.withAll(command, key, arguments)
  local all
  for first = 1, #arguments, MAX_ARGUMENTS do
    local part = redis.call(command, key, unpack(arguments, first, math.min(first + MAX_ARGUMENTS - 1, #arguments)))
    if type(all) ~= 'table' then all = part else for at = 1, #part do all[first + at - 1] = part[at] end end
  end
  return all
end
