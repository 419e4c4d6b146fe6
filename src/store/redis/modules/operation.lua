-- Reads and saves one operation, its payloads and its bindings: `operations`, `inputs`, `results`, `keys`, `numbers`
-- and `outcomes`.

local operations, get, put = Layout.operations, Hash.get, Hash.put

function Operation.get(id) return get(operations, id) end
function Operation.save(op) put(operations, op.id, op) end

-- Returns the operation's `flow` for the caller to change. All that version 2 of the schema adds to a record is in one,
-- so the first raises the version, in the same script. From then on, the scripts of older releases refuse to run.
function Operation.flow(op)
  if not op.flow then op.flow, Call.version = {}, 2 end
  put(operations, op.id, op)
  return op.flow
end

function Operation.isSuspended(op) return op.status == 'running' and not op.fence end
function Operation.isLive(op) return op.status == 'queued' or op.status == 'running' end
function Operation.blocksStream(op) return op.position and op.status == 'failed' and op.block end
function Operation.dueAt(op) return op.dueAt or op.createdAt end

function Operation.folders(op)
  local fences = {}
  for fence in string.gmatch(op.flow and op.flow.folders or '', '%S+') do fences[#fences + 1] = fence end
  return fences
end

-- Adds a fence, or a submission's folder, to the folders that last as long as the operation.
function Operation.keepFolder(op, folder)
  local flow = Operation.flow(op)
  local kept = flow.folders or ''
  if not string.find(kept .. ' ', ' ' .. folder .. ' ', 1, true) then flow.folders = kept .. ' ' .. folder end
end

function Operation.hasTag(op, tag)
  local tags = op.flow and op.flow.tags
  for at = 1, tags and #tags or 0 do
    if tags[at] == tag then return true end
  end
  return false
end

-- For an answer: returns the input or result, or the number of the attachment that holds it, and its size.
function Operation.payload(op, kind)
  if op[kind] then return op[kind], #op[kind] end
  local text = redis.call('HGET', Layout.payloadKeys[kind], op.id)
  return Call.attach(text), #text
end

-- A string stays in the record. An attachment's number, or {text = ...} for a text built in Lua, is stored apart.
function Operation.setPayload(op, kind, given)
  op[kind] = type(given) == 'string' and given or nil
  if not op[kind] then redis.call('HSET', Layout.payloadKeys[kind], op.id, ARGV[given] or given.text) end
end

function Operation.deletePayload(op, kind)
  if not op[kind] then redis.call('HDEL', Layout.payloadKeys[kind], op.id) end
end

-- An operation can have any number of bindings of each kind. Each names the one before it, and `op[head]` names the
-- latest. So a removal only hands the heads of these chains to the sweep, which deletes a few bindings at a time.
function Operation.bind(op, kind, head, name, binding)
  binding.id, binding.seq, binding.previous = op.id, op.seq, op[head]
  op[head] = name
  put(Layout.bindings[kind], name, binding)
  Operation.save(op)
end

-- An id can be used again once its operation is removed, but a seq cannot.
function Operation.boundTo(binding)
  local op = get(operations, binding.id)
  return op and op.seq == binding.seq and op or nil
end

function Operation.keepUntil(op, at)
  op.keptUntil = at
  Sorted.add(Layout.kept, at, op.id)
  Operation.save(op)
end
