/** The model's accept. A sender keeps every number that has come, so one that is absent and not ahead is a late one. */
import { letIn, standing } from '../../src/lifecycle/sender.js';
import { MAX_FOLLOW_UPS, MAX_TAGS, type Submission } from '../../src/store/store.js';
import { queue } from './endings.js';
import { addFollowUps, leaveStream, newFollowUps } from './follow-ups.js';
import { resizeFor } from './gates.js';
import { roomIn, share } from './groups.js';
import { forgetJournal } from './journals.js';
import { recordOf } from './reads.js';
import type { ChildGroup, DueFollowUp, Model, Operation, Sender } from './state.js';

/** What an append says of one of its children. */
interface Origin {
  parent?: string;
  lineage?: string;
  group?: ChildGroup;
  index?: number;
}

export function accept(model: Model, submission: Submission, origin: Origin = {}) {
  model.moment++;
  const { tenant, task, key, fingerprint, sender: numbered } = submission;
  const keyName = `${tenant} ${task} ${key}`;
  const sender = numbered && model.sender(tenant, numbered.name);
  const known = { key: model.keys.get(keyName), sender: sender?.numbers.get(numbered.number) };
  for (const [by, binding] of Object.entries(known)) {
    if (binding && !model.exists(binding.operation)) return { kind: 'refused', reason: 'already_processed', by };
    if (binding && binding.fingerprint !== fingerprint) return { kind: 'refused', reason: 'idempotency_mismatch', by };
  }

  const repeated = (known.key ?? known.sender)?.operation;
  const found = repeated ?? model.find(submission.id);
  const reopens = !repeated && ['reopen', 'retry'].includes(submission.ifExists) && found?.outcome?.failure;
  const kind = reopens ? 'reopened' : found ? 'existing' : 'created';
  const queued = model.operations.filter(
    (each) => each.status === 'queued' && each.tenant === tenant && each.task === task,
  );
  if (kind !== 'existing' && queued.length >= submission.maxQueued)
    return { kind: 'refused', reason: 'queue_full', by: 'limit' };
  const added = newFollowUps(found, submission.followUps);
  if ((reopens || !found?.outcome) && found?.followUps.length + added.length > MAX_FOLLOW_UPS)
    return { kind: 'refused', reason: 'queue_full', by: 'followUps' };

  const early = sender && standing(sender, numbered.number) === 'early';
  const operation = found ?? create(model, submission, origin);
  const { group, index } = origin;
  if (kind !== 'existing') {
    const isRetry = reopens && submission.ifExists === 'retry';
    const { input, priority, order, delayMs } = isRetry ? operation : submission;
    resizeFor(model, submission);
    operation.gates = submission.gates;
    if (submission.folder) operation.folders = [...(operation.folders ?? []), submission.folder];
    if (input !== operation.input) forgetJournal(model, operation);
    if (reopens && operation.order?.stream !== order?.stream) {
      leaveStream(model, operation);
      model.moveOn();
      model.moment++;
    }
    Object.assign(operation, { input, terms: submission.terms, priority, order, held: operation.held || early });
    if (group) model.pending.push({ group, index, child: operation, held: roomIn(model, group) <= 0, delayMs });
    queue(model, operation, delayMs);
  } else if (!operation.outcome) {
    share(model, operation, group);
    if (group) model.pending.push({ group, index, child: operation });
  }
  if (found && !repeated && submission.awaitsFetch) {
    found.unfetched++;
    if (found.status === 'succeeded') found.outcome.keptUntil = found.outcome.at + found.terms.keepForMs;
  }
  if (!repeated && submission.tags)
    operation.tags = [...new Set([...(operation.tags ?? []), ...submission.tags])].slice(0, MAX_TAGS);
  if (key && !known.key) model.keys.set(keyName, { operation, fingerprint });
  if (sender && !known.sender) {
    const heldUntil = early ? model.now + numbered.gapTimeoutMs : undefined;
    sender.numbers.set(numbered.number, { operation, fingerprint, heldUntil });
    if (!early) {
      model.moment++;
      endHold(model, operation);
      Object.assign(sender, letIn(sender, numbered.number));
      release(model, sender);
    }
  }
  addFollowUps(model, operation, added);
  return { kind, operation: recordOf(model, operation) };
}

/** Accepts a follow-up under the id, and with the text of its input, that the store gave it. */
export function acceptFollowUp(model: Model, { submission, inLine, awaited }: DueFollowUp, id: string, input: string) {
  const plain = { ...submission, id, input, isFollowUp: true };
  if (!inLine || accept(model, { ...plain, ...inLine }).kind !== 'created') return void accept(model, plain);
  for (const [number, binding] of model.sender(plain.tenant, inLine.sender.name).numbers)
    if (binding.heldUntil !== undefined && number < awaited) binding.heldUntil = model.now;
}

function create(model: Model, { id, tenant, task, isFollowUp }, { parent, lineage }: Origin) {
  const operation = { id, tenant, task, isFollowUp, createdAt: model.now, alone: false, unfetched: 1 } as Operation;
  model.operations.push(Object.assign(operation, { parent, lineage, attempt: 0, attempts: [], followUps: [] }));
  return operation;
}

/** Lets in the held numbers up to `upTo`, and the unbroken run after them. */
export function release(model: Model, sender: Sender, upTo = 0) {
  for (const [number, binding] of [...sender.numbers].sort(([a], [b]) => a - b)) {
    if (binding.heldUntil === undefined || (number > upTo && standing(sender, number) !== 'next')) continue;
    Object.assign(sender, letIn(sender, number));
    binding.heldUntil = undefined;
    if (model.exists(binding.operation)) endHold(model, binding.operation);
  }
}

function endHold(model: Model, operation: Operation) {
  if (!operation.held) return;
  operation.held = false;
  if (operation.status === 'queued') model.admit(operation, 'sender');
}
