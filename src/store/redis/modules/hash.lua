-- A Redis hash whose rows are cached, and whose changes are sent together when the script ends. A batch then costs a
-- few commands in all, and not a few for each item. Rows are MessagePack, unless the hash has a codec of its own.

local prefix, changedHashes = Call.prefix, {}

-- `rows` holds false for a field that is known to be absent. `texts` becomes the fields that are held as they are
-- stored, until someone gets their rows. `changed` becomes the set of fields to flush.
function Hash.new(name, encode, decode) return {key = prefix .. name, encode = encode, decode = decode, rows = {}} end

local function unchanged(text) return text end

-- A hash whose rows are stored as they are.
function Hash.ofTexts(name) return Hash.new(name, unchanged, unchanged) end

local function decodeRow(hash, field, stored)
  if not stored then return false end
  if hash.decode then return hash.decode(stored, field) end
  return cmsgpack.unpack(stored)
end

function Hash.preload(hash, fields)
  hash.texts = hash.texts or {}
  local texts, found = hash.texts, Call.withAll('HMGET', hash.key, fields)
  for at = 1, #fields do
    local field = fields[at]
    if texts[field] == nil then texts[field] = found[at] end
  end
end

function Hash.get(hash, field)
  local row = hash.rows[field]
  if row == nil then
    local text = hash.texts and hash.texts[field]
    if text == nil then text = redis.call('HGET', hash.key, field) end
    row = decodeRow(hash, field, text)
    hash.rows[field] = row
  end
  return row or nil
end

-- The row is encoded only when it is flushed, so it may still change. A nil row deletes the field.
function Hash.put(hash, field, row)
  if not hash.changed then hash.changed, changedHashes[#changedHashes + 1] = {}, hash end
  hash.rows[field] = row or false
  hash.changed[field] = true
end

-- The text of a preloaded field, unless its row is in use.
function Hash.stored(hash, field) return hash.rows[field] == nil and hash.texts[field] end

-- Replaces a text that `Hash.stored` gave.
function Hash.putStored(hash, field, text)
  if not hash.changed then hash.changed, changedHashes[#changedHashes + 1] = {}, hash end
  hash.texts[field], hash.changed[field] = text, true
end

-- Deletes the whole hash, with any changes so far.
function Hash.unlink(hash)
  hash.rows, hash.texts, hash.changed = {}, nil, hash.changed and {}
  redis.call('UNLINK', hash.key)
end

local function flush(hash)
  local encode, written, count, deleted = hash.encode or cmsgpack.pack, {}, 0, {}
  for field in pairs(hash.changed) do
    local row = hash.rows[field]
    if row ~= false then
      written[count + 1], written[count + 2] = field, row and encode(row) or hash.texts[field]
      count = count + 2
    else
      deleted[#deleted + 1] = field
    end
  end
  Call.withAll('HSET', hash.key, written)
  Call.withAll('HDEL', hash.key, deleted)
end

function Hash.flushAll()
  for _, hash in ipairs(changedHashes) do flush(hash) end
end
