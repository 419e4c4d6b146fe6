/** The model's append, and the children that come with one. */
import type { Append, Appended, Children } from '../../src/store/store.js';
import { accept } from './accept.js';
import { giveOutcome } from './groups.js';
import { addEntry, addSideEntry, journalOf, lastPosition } from './journals.js';
import type { Model, Operation } from './state.js';

export function append(model: Model, request: Append): Appended {
  model.moment++;
  const { id, fence, journal, entries, children } = request;
  const operation = model.find(id);
  const lease = model.leaseOf(operation);
  if (!operation || operation.outcome || (fence && (lease?.fence !== fence || lease.canceled))) return { kind: 'lost' };
  const names = journalOf(operation, journal).map(({ name }) => name);
  if (entries.some(({ name, replaces }) => name && !replaces && names.includes(name))) return { kind: 'taken' };
  if (journal) {
    for (const entry of entries) addSideEntry(model, operation, journal, entry);
    return { kind: 'written', position: journalOf(operation, journal).at(-1).position, at: model.now };
  }
  if (model.groups.some(({ name, closedAt }) => name === children?.group?.name && closedAt)) return { kind: 'closed' };

  for (const entry of entries) addEntry(model, operation, { ...entry, isNews: !fence });
  const position = lastPosition(operation);
  if (request.keepsFiles) operation.folders = [...new Set([...(operation.folders ?? []), fence])];
  if (request.resetsFailures) operation.failures = 0;
  if (children) acceptChildren(model, operation, children);
  return { kind: 'written', position, at: model.now };
}

function acceptChildren(model: Model, parent: Operation, { submissions, lineage, group: given }: Children) {
  if (given && !model.groups.some(({ name }) => name === given.name))
    model.groups.push({ ...given, parent, withFiles: [] });
  const group = model.groups.find(({ name }) => name === given?.name);
  const ended = [];
  for (const [at, submission] of submissions.entries()) {
    const index = given?.indexes[at];
    const { operation } = accept(model, submission, { parent: parent.id, lineage, group, index });
    if (group && operation.finishedAt) ended.push({ group, index, child: model.find(submission.id) });
  }
  model.pending.push(...ended);
  for (const each of ended) giveOutcome(model, each, { status: each.child.status, ...each.child.outcome });
}
