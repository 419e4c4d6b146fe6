-- Reads the list of gates that a submission has, or an operation's flow keeps. It touches no key.
-- The list is JSON text, as `../gate-list.ts` writes it, and a batch of children nearly always has just one.

local decoded = {}

-- Returns {id, name, width, perMs, everyStart} for each gate. `owner` has the task and tenant.
function GateLists.read(owner, text)
  local key = owner.task .. '\0' .. owner.tenant .. '\0' .. text
  local gates = decoded[key]
  if gates then return gates end
  gates = cjson.decode(text)
  for at, each in ipairs(gates) do
    local id = GateLayout.gateOf(owner.task, owner.tenant, each[1])
    gates[at] = {id = id, name = each[1], width = each[2], perMs = each[3], everyStart = each[4]}
  end
  decoded[key] = gates
  return gates
end

-- The gate that holds an operation whose `waitsFor` is "gate".
function GateLists.holding(op) return GateLists.read(op, op.flow.gates)[(op.flow.passed or 0) + 1] end
