-- `Store.act`: cancels, retries or removes each operation whose status allows it. It may touch any key.

local action, ids = Call.request.action, Call.request.ids

local function allows(op)
  if action.kind == 'remove' and Endings.isPinned(op) then return false end
  for _, status in ipairs(action.statuses) do
    if op.status == status then return not (action.endedBy and op.finishedAt > action.endedBy) end
  end
  return false
end

local apply = {cancel = Endings.cancel, remove = Endings.remove}

function apply.retry(op)
  if action.fresh then Journal.forget(op) end
  Endings.reopen(op, action.terms and action.terms[op.task])
  if op.waitsFor ~= 'sender' then Queue.admit(op) end
end

-- Even an action that changes nothing shows what another connection wrote.
Commit.mustWrite = true
Hash.preload(Layout.operations, ids)
local results = {}
for at, id in ipairs(ids) do
  local op = Operation.get(id)
  local applied = op ~= nil and allows(op)
  if applied then apply[action.kind](op) end
  results[at] = {applied = applied, operation = op and Views.withOutlook(op)}
end
FollowUps.acceptPending()
return Commit.answer(results)
