/** The model's groups of children: their outcomes, their width, and who needs a child. */
import { type ChildOutcome, ENDED_ENTRY } from '../../src/store/store.js';
import { addEntry } from './journals.js';
import type { ChildGroup, Model, Operation, Pending } from './state.js';

type Ending = Pick<ChildOutcome, 'status'> & Pick<Operation['outcome'], 'result' | 'files' | 'failure'>;

/** What an ending means for the operation's own journal and groups, and then for the groups that await it. */
export function reportEnding(model: Model, operation: Operation) {
  const { status, journal, outcome } = operation;
  if (journal && status !== 'succeeded') addEntry(model, operation, { text: ENDED_ENTRY, batch: model.batch });
  for (const group of model.groupsOf(operation)) group.closedAt ??= model.moment;
  for (const pending of model.pendingOf(operation)) giveOutcome(model, pending, { status, ...outcome });
}

export function giveOutcome(model: Model, pending: Pending, { status, result, files, failure }: Ending) {
  const { group, index, child } = pending;
  model.pending = model.pending.filter((other) => other !== pending);
  if (group.failsFast && status !== 'succeeded') group.closedAt ??= model.moment;
  else if (!pending.held) group.freedAt = model.moment;
  if (!group.parent) return;

  if (files) group.withFiles.push(child);
  const outcome = {
    ...{ group: group.name, index, id: child.id, status },
    hasFiles: files && true,
    result: result && JSON.parse(result),
    error: failure && JSON.parse(failure.error),
  };
  const isNews = model.pendingIn(group).length === 0;
  addEntry(model, group.parent, { text: JSON.stringify(outcome), group, isNews, batch: model.batch });
}

export function roomIn(model: Model, group: ChildGroup) {
  return (group.width ?? Infinity) - model.pendingIn(group).filter(({ held }) => !held).length;
}

/**
 * Follows a moment's endings, whose order is the store's choice. So it also chooses which of two groups goes first into
 * a stream, and whether a group that closed in that moment admitted a child before it did.
 */
export function fillWidths(model: Model) {
  const inStore = ({ child }: Pending) => model.stored.get(child.id);
  const lines = model.groups.map((group) => {
    const held = model.pendingIn(group).filter(({ held }) => held);
    const oldest = held.slice(0, Math.max(0, roomIn(model, group)));
    if (group.closedAt === undefined) return oldest;
    if (group.closedAt !== model.moment || group.freedAt !== model.moment) return [];
    return oldest.filter((each) => inStore(each)?.outlook?.waitsFor !== 'parent');
  });
  const nextPosition = ([first]: Pending[]) => (first.child.entry ? 0 : (inStore(first)?.position ?? 0));
  while (lines.some((line) => line.length > 0)) {
    const [next] = lines.filter((line) => line.length > 0).sort((a, b) => nextPosition(a) - nextPosition(b));
    admitHeld(model, next.shift());
  }
}

function admitHeld(model: Model, pending: Pending) {
  pending.held = false;
  model.startClocks(pending.child, pending.delayMs);
  if (!pending.child.held) model.admit(pending.child, pending.group.name);
}

/** For a live operation that a submission has found, before it joins that submission's group. */
export function share(model: Model, operation: Operation, group?: ChildGroup) {
  const pending = model.pendingOf(operation);
  operation.wanted ||= group ? pending.length === 0 : pending.length > 0;
  for (const each of pending) if (each.held) admitHeld(model, each);
}

export function isShared(model: Model, child: Operation) {
  return child.wanted || model.pendingOf(child).some(({ group }) => group.closedAt === undefined);
}

export function hasNeededFiles(model: Model, child: Operation) {
  return model.groups.some(({ parent, withFiles }) => parent && withFiles.includes(child));
}
