-- Takes operations through their gates and into the queue, and hands on the places that they give up. It changes the
-- keys in gate-layout.lua.
--
-- An operation has a place in the first `flow.passed` of its gates. Its claim spends those that are rates, sets
-- `flow.started`, and moves `passed` back to before the gates that every start must pass.

local records, get, put = GateLayout.gates, Hash.get, Hash.put

-- Each release admits one operation. Any more come out of this allowance, so that many gates cannot make a script long.
local admissionsLeft = 2 * Constants.ADMIT_BATCH

-- For each gate, its first held operations as last read, and how many of those have been admitted.
local fronts = {}

local function dueIn(ms) Commit.gateDueInMs = math.min(ms, Commit.gateDueInMs or ms) end

local function canAdmit(record) return record.held > 0 and record.taken < record.width end

local function save(id, record)
  if record.behind and not canAdmit(record) then
    record.behind = nil
    Sorted.remove(GateLayout.admitting, id)
  end
  put(records, id, record.taken + record.held > 0 and record or nil)
end

local function setHolder(id, seq, holder) put(GateLayout.holders(id), string.format('%d', seq), holder) end

local function takePlace(op, id, record)
  record.taken, op.flow.passed = record.taken + 1, (op.flow.passed or 0) + 1
  setHolder(id, op.seq, op.id)
end

local function hold(op, id, record)
  record.held, fronts[id], op.waitsFor = record.held + 1, nil, 'gate'
  Sorted.add(GateLayout.gated(id), Lanes.score(op), op.id)
  Operation.save(op)
end

-- For an operation that has its turn. It ends up in its queue, or held.
function Gates.pass(op)
  local gates = GateLists.read(op, op.flow.gates)
  for at = (op.flow.passed or 0) + 1, #gates do
    local gate = gates[at]
    local record = get(records, gate.id) or {width = gate.width, perMs = gate.perMs, taken = 0, held = 0}
    put(records, gate.id, record)
    -- A free place is not for a newcomer while others wait for it.
    if record.held > 0 or record.taken >= record.width then return hold(op, gate.id, record) end
    takePlace(op, gate.id, record)
  end
  Lanes.push(op)
end

-- Each read is twice as long as the one before, so that a batch of endings costs a few commands.
local function takeFirstHeld(id)
  local front, gated = fronts[id] or {ids = {}, taken = 0}, GateLayout.gated(id)
  if front.taken == #front.ids then
    front = {ids = Sorted.call(gated, 'ZRANGE', 0, 2 * front.taken), taken = 0}
    Hash.preload(Layout.operations, front.ids)
  end
  fronts[id], front.taken = front, front.taken + 1
  Sorted.remove(gated, front.ids[front.taken])
  return Operation.get(front.ids[front.taken])
end

-- Gives a gate's free places to the operations that it holds. Passing a gate frees no place, so this never recurs.
local function fill(id)
  local record, admitted, most = get(records, id), 0, math.min(1 + admissionsLeft, Constants.ADMIT_BATCH)
  while admitted < most and canAdmit(record) do
    local op = takeFirstHeld(id)
    record.held, admitted, Gates.admittedAny = record.held - 1, admitted + 1, true
    takePlace(op, id, record)
    Gates.pass(op)
  end
  admissionsLeft = admissionsLeft - math.max(0, admitted - 1)
  if canAdmit(record) then
    record.behind = true
    Sorted.add(GateLayout.admitting, Commit.nextNumber(), id)
    dueIn(0)
  end
  save(id, record)
end

function Gates.resize(id, width, perMs)
  local record = get(records, id)
  if not record or (record.width == width and record.perMs == perMs) then return end
  record.width, record.perMs = width, perMs
  fill(id)
end

function Gates.resizeFor(submission)
  for _, gate in ipairs(GateLists.read(submission, submission.gates)) do
    Gates.resize(gate.id, gate.width, gate.perMs)
  end
end

local function isUnspent(gate, flow) return not gate.perMs or gate.everyStart or not flow.started end

local function spend(op, gate)
  local perMs, number = get(records, gate.id).perMs or gate.perMs, Text.padded(Commit.nextNumber())
  setHolder(gate.id, op.seq, nil)
  Sorted.add(GateLayout.spent(gate.id), Call.now + perMs, number)
  Sorted.add(GateLayout.freeing, Call.now + perMs, number .. gate.id)
  dueIn(perMs)
end

-- For an operation that has just been claimed.
function Gates.start(op)
  local flow = op.flow
  for _, gate in ipairs(GateLists.read(op, flow.gates)) do
    if gate.perMs and isUnspent(gate, flow) then spend(op, gate) end
    if gate.everyStart then flow.passed = flow.passed - 1 end
  end
  flow.started = true
end

-- Takes an operation that is ending out of its gates. Returns those in which it has an unspent place, for `release`.
function Gates.leave(op)
  local flow, places = op.flow, {}
  local gates = GateLists.read(op, flow.gates)
  if op.waitsFor == 'gate' then
    local id = GateLists.holding(op).id
    local record = get(records, id)
    record.held, fronts[id], op.waitsFor = record.held - 1, nil, nil
    Sorted.remove(GateLayout.gated(id), op.id)
    save(id, record)
  end
  for at = 1, flow.passed or 0 do
    if isUnspent(gates[at], flow) then places[#places + 1] = gates[at].id end
  end
  flow.passed, flow.started = nil, nil
  return places
end

local function freePlace(id)
  local record = get(records, id)
  record.taken = record.taken - 1
  fill(id)
end

function Gates.release(places, seq)
  for _, id in ipairs(places) do
    setHolder(id, seq, nil)
    freePlace(id)
  end
end

-- Goes on with the releases that were cut short, and frees the spent places that are due.
function Gates.sweep(limit)
  for _, id in ipairs(Sorted.call(GateLayout.admitting, 'ZRANGE', 0, limit - 1)) do fill(id) end
  for _, member in ipairs(Sorted.due(GateLayout.freeing, limit)) do
    local id = Text.afterPadded(member)
    Sorted.remove(GateLayout.freeing, member)
    Sorted.remove(GateLayout.spent(id), string.sub(member, 1, -#id - 1))
    freePlace(id)
  end
end

function Gates.areBehind() return Sorted.call(GateLayout.admitting, 'ZCARD') > 0 end
