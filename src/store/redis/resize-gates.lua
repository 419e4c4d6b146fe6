-- `Store.resizeGates`: returns true if it admitted anything, or left a sweep something to admit.

local ids = {}
for at, resize in ipairs(Call.request.resizes) do
  ids[at] = GateLayout.gateOf(resize.task, resize.tenant, resize.name)
end
Hash.preload(GateLayout.gates, ids)
for at, resize in ipairs(Call.request.resizes) do Gates.resize(ids[at], resize.width, resize.perMs) end
return Commit.answer(Gates.admittedAny or false)
