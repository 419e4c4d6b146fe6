/** Serves an attempt's requests for its own journal, which include starting its children. */
import type { Backend } from '../backend/backend.js';
import { withTraceparent } from '../lifecycle/policy.js';
import { RaincheckError } from '../protocol/errors.js';
import type { ChildrenRequest, JournalAnswer, JournalRequest } from '../steps/host.js';
import type { Children, JournalPage, Lease, Store } from '../store/store.js';
import { submissionOf } from './submit/submission.js';

const PAGE = { limit: 5000, maxBytes: 2 * 2 ** 20 };

export function readJournalPage(store: Store, id: string, after: number): Promise<JournalPage> {
  return store.readJournal({ id, after, ...PAGE });
}

export async function serveJournal(
  backend: Backend,
  { id, fence, tenant }: Lease & { tenant: string },
  request: JournalRequest,
): Promise<JournalAnswer> {
  const { store, events, metrics } = backend;
  if (request.verb === 'read') return { kind: 'page', ...(await readJournalPage(store, id, request.after)) };
  const { entries, keepsFiles, resetsFailures, children: asked } = request;
  const children = asked && childrenOf(backend, tenant, asked);
  const commits = asked && asked.children.length > 1 ? backend.bulkCommits : backend.commits;
  const appended = await commits.append({ id, fence, entries, keepsFiles, resetsFailures, children });
  if (appended.kind === 'unavailable') throw new RaincheckError('unavailable', 'The store is out of memory.');
  if (appended.kind !== 'written' || !asked) return appended;
  for (const _ of asked.children) metrics.submitted(asked.task);
  // No claim goes with a bulk write.
  if (commits === backend.bulkCommits) events.emit('work');
  if (asked.delayMs) events.emit('due', asked.delayMs);
  return appended;
}

/** A child is never refused for `maxQueued`, which would fail a parent that has been accepted already. */
function childrenOf({ catalog }: Backend, tenant: string, request: ChildrenRequest): Children {
  const { priority = 0, delayMs, traceparent, lineage, group } = request;
  const task = catalog.find(request.task);
  const terms = traceparent ? { ...task.terms, policy: withTraceparent(task.terms.policy, traceparent) } : task.terms;
  const submissions = request.children.map(({ id, input, orderKey }) => {
    const submission = submissionOf(task, { id, tenant, input, terms, priority, delayMs }, orderKey);
    if (request.isRetry) submission.ifExists ??= 'retry';
    // A parent is given the result by the store, and never fetches it.
    if (group) submission.awaitsFetch = undefined;
    return submission;
  });
  return { submissions, lineage, group };
}
