-- The keys of gates, which version 2 of the schema adds to layout.lua. This is a stored format.
-- A GATE is (TASK+TENANT)+NAME.
--
-- The hash `gates` holds {width, perMs, taken, held, behind} for each gate. `taken` counts its places, spent or not,
-- and `held` the operations that wait at it. `behind` is set while a release is left to sweeps, and the sorted set
-- `admitting` holds those gates.
--
-- The sorted set `gated:GATE` holds the ids that wait, scored as in a queue. The hash `holders:GATE` holds, by seq, the
-- ids that have an unspent place. A seq tells a canceled attempt from a later operation with the same id.
--
-- Each spent place has a number. The sorted set `spent:GATE` holds those by when they are to be freed, and the timer
-- `freeing` does the same for all gates, with the padded number and then the GATE.

local sorted, holders = Sorted.named, {}

function GateLayout.gateOf(task, tenant, name) return Text.join(Text.join(task, tenant), name) end

GateLayout.gates, GateLayout.admitting, GateLayout.freeing = Hash.new('gates'), sorted('admitting'), sorted('freeing')

function GateLayout.gated(gate) return sorted('gated:' .. gate) end
function GateLayout.spent(gate) return sorted('spent:' .. gate) end

function GateLayout.holders(gate)
  holders[gate] = holders[gate] or Hash.ofTexts('holders:' .. gate)
  return holders[gate]
end
