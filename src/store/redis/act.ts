import type { Action, ActionResult } from '../store.js';
import { ACCEPT } from './lua/accept.js';
import { FOLLOW_UPS } from './lua/follow-ups.js';
import { SENDERS } from './lua/senders.js';
import { type List, listOf } from './message.js';
import { writingScript } from './script.js';
import type { ScriptRunner } from './script-runner.js';

const ACT = writingScript(
  SENDERS,
  ACCEPT,
  FOLLOW_UPS,
  `
local action = request.action

local function allows(op)
  if action.kind == 'cancel' then return isLive(op) end
  if action.endedBy and (isLive(op) or op.finishedAt > action.endedBy) then return false end
  if action.onlyFailed then return op.status == 'failed' end
  if action.kind == 'retry' then return op.status == 'failed' or op.status == 'canceled' end
  return not isLive(op)
end

local apply = {cancel = cancel, remove = remove}

function apply.retry(op)
  reopen(op, action.terms and action.terms[op.task])
  if op.waitsFor ~= 'sender' then admit(op) end
end

-- Even one that changes nothing shows what another connection wrote, which WAIT would not cover.
mustWrite = true
preload(operations, request.ids)
local results = {}
for at, id in ipairs(request.ids) do
  local op = get(operations, id)
  local applied = op ~= nil and allows(op)
  if applied then apply[action.kind](op) end
  results[at] = {applied = applied, operation = op and recordWithOutlook(op)}
end
followEndings()
return commit(results)
`,
);

export async function act(runner: ScriptRunner, given: Action, ids: string[]): Promise<ActionResult[]> {
  const action = given.kind === 'retry' && given.terms ? { ...given, terms: Object.fromEntries(given.terms) } : given;
  return listOf((await runner.run<List<ActionResult>>(ACT, { action, ids })).answer);
}
