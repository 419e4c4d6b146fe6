/** The model's accept. A sender keeps every number that has come, so one that is absent and not ahead is a late one. */
import type { Submission } from '../../src/store/store.js';
import { queue } from './endings.js';
import { recordOf } from './reads.js';
import type { Binding, Model, Operation } from './state.js';

export function senderOf(model: Model, tenant: string, name: string) {
  const whose = `${tenant} ${name}`;
  if (!model.senders.has(whose)) model.senders.set(whose, { through: 0, numbers: new Map() });
  return model.senders.get(whose);
}

export function accept(model: Model, submission: Submission) {
  model.moment++;
  const { tenant, task, key, fingerprint, sender: numbered } = submission;
  const keyName = `${tenant} ${task} ${key}`;
  const sender = numbered && senderOf(model, tenant, numbered.name);
  const known = { key: model.keys.get(keyName), sender: sender?.numbers.get(numbered.number) };
  for (const [by, binding] of Object.entries(known)) {
    if (binding && !model.exists(binding.operation)) return { kind: 'refused', reason: 'already_processed', by };
    if (binding && binding.fingerprint !== fingerprint) return { kind: 'refused', reason: 'idempotency_mismatch', by };
  }

  const repeated = (known.key ?? known.sender)?.operation;
  const found = repeated ?? model.find(submission.id);
  const reopens = !repeated && submission.ifExists === 'reopen' && found?.outcome?.failure;
  const kind = reopens ? 'reopened' : found ? 'existing' : 'created';
  const queued = model.operations.filter(
    (each) => each.status === 'queued' && each.tenant === tenant && each.task === task,
  );
  if (kind !== 'existing' && queued.length >= submission.maxQueued)
    return { kind: 'refused', reason: 'queue_full', by: 'limit' };

  const early = numbered?.number > sender?.through + 1;
  const operation = found ?? create(model, submission);
  if (kind !== 'existing') {
    const { input, terms, priority, order } = submission;
    if (operation.entry && operation.entry.stream !== order?.stream) {
      operation.entry.shows ??= { status: 'failed', error: operation.outcome.failure.error };
      model.moveOn();
      model.moment++;
    }
    Object.assign(operation, { input, terms, priority, order, held: operation.held || early });
    queue(model, operation, submission.delayMs);
  }
  if (found && !repeated && submission.awaitsFetch) {
    found.unfetched++;
    if (found.status === 'succeeded') found.outcome.keptUntil = found.outcome.at + found.terms.keepForMs;
  }
  if (key && !known.key) model.keys.set(keyName, { operation, fingerprint });
  if (sender && !known.sender) {
    const heldUntil = early ? model.now + numbered.gapTimeoutMs : undefined;
    sender.numbers.set(numbered.number, { operation, fingerprint, heldUntil });
    if (!early) {
      model.moment++;
      endHold(model, operation);
      sender.through = Math.max(sender.through, numbered.number);
      release(model, sender);
    }
  }
  return { kind, operation: recordOf(model, operation) };
}

function create(model: Model, { id, tenant, task }: Submission) {
  const operation = { id, tenant, task, createdAt: model.now, attempts: [], alone: false, unfetched: 1 } as Operation;
  model.operations.push(operation);
  return operation;
}

/** Lets in the held numbers up to `upTo`, and the unbroken run after them. */
export function release(model: Model, sender: { through: number; numbers: Map<number, Binding> }, upTo = 0) {
  while (sender.through < upTo || sender.numbers.has(sender.through + 1)) {
    const next = sender.numbers.get(++sender.through);
    if (!next) continue;
    next.heldUntil = undefined;
    if (model.exists(next.operation)) endHold(model, next.operation);
  }
}

function endHold(model: Model, operation: Operation) {
  if (!operation.held) return;
  operation.held = false;
  if (operation.status === 'queued') model.admit(operation, 'sender');
}
