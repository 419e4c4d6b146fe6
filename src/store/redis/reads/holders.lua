-- `Store.holders`: reads some of the ids in `holders:GATE`.

local request, ids, listed = Call.request, {}, {}
local holders = GateLayout.holders(GateLayout.gateOf(request.task, request.tenant, request.name))
local found = redis.call('HRANDFIELD', holders.key, Constants.AHEAD_CAP, 'WITHVALUES')
for at = 2, #found, 2 do
  -- An id has two places if it was used again before its canceled attempt stopped.
  if not listed[found[at]] then ids[#ids + 1], listed[found[at]] = found[at], true end
end
return Call.answer(ids)
