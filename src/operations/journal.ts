/** Serves an attempt's requests for its own journals, which include starting its children. */
import type { Backend } from '../backend/backend.js';
import { limitsFor } from '../backend/limits.js';
import { withTraceparent } from '../lifecycle/policy.js';
import { RaincheckError } from '../protocol/errors.js';
import type { ChildrenRequest, JournalAnswer, JournalRequest } from '../steps/host.js';
import type { Appended, Children, Claimed, JournalPage, Store } from '../store/store.js';
import { delayUntil } from '../task/start-options.js';
import { unlessDeadlocked } from './deadlocks.js';
import { locateFile } from './read/files.js';
import { submissionOf } from './submit/submission.js';

const PAGE = { limit: 5000, maxBytes: 2 * 2 ** 20 };

export function readJournalPage(store: Store, id: string, after: number): Promise<JournalPage> {
  return store.readJournal({ id, after, ...PAGE });
}

export async function serveJournal(
  backend: Backend,
  attempt: Pick<Claimed, 'id' | 'fence' | 'tenant' | 'task' | 'gates'>,
  request: JournalRequest,
): Promise<JournalAnswer> {
  const { store, events, metrics } = backend;
  const { id, fence, tenant } = attempt;
  if (request.verb === 'read')
    return { kind: 'page', ...(await backend.journalReads.read({ id, after: request.after, ...PAGE })) };
  if (request.verb === 'locate') return { kind: 'located', file: await locateFile(store, tenant, request) };
  if (request.verb === 'read-side')
    return { kind: 'page', ...(await store.readJournal({ ...request.query, id, journal: request.journal })) };
  if (request.verb === 'append-side') {
    const { journal, entries } = request;
    if (journal === 'logs' && backend.oldWorkers.areRunning) return { kind: 'lost' };
    // Logs go with settlements, so that an attempt's last lines cost no write of their own.
    const commits = journal === 'logs' ? backend.commits : backend.outputCommits;
    const appended = await commits.append({ id, fence, journal, entries });
    if (appended.kind === 'unavailable') throw outOfMemory();
    return appended;
  }
  const { entries, keepsFiles, resetsFailures, children: asked } = request;
  const children = asked && (await childrenOf(backend, tenant, asked));
  const commits = asked && asked.children.length > 1 ? backend.bulkCommits : backend.commits;
  const append = (): Promise<Appended> => commits.append({ id, fence, entries, keepsFiles, resetsFailures, children });
  const appended = await (children?.group ? unlessDeadlocked(store, attempt, children, append) : append());
  if (appended.kind === 'unavailable') throw outOfMemory();
  if (appended.kind !== 'written' || !asked) return appended;
  for (const _ of asked.children) metrics.submitted(asked.task);
  // No claim goes with a bulk write.
  if (commits === backend.bulkCommits) events.emit('work');
  const delayMs = children?.submissions[0]?.delayMs;
  if (delayMs) events.emit('due', delayMs);
  return appended;
}

function outOfMemory(): RaincheckError {
  return new RaincheckError('unavailable', 'The store is out of memory.');
}

/** A child is never refused for `maxQueued`, which would fail a parent that has been accepted already. */
async function childrenOf(backend: Backend, tenant: string, request: ChildrenRequest): Promise<Children> {
  const { priority = 0, traceparent, lineage, group } = request;
  const task = backend.catalog.find(request.task);
  const limits = await limitsFor(backend, task, tenant);
  const delayMs = delayUntil(request.at, backend.clock.now()) ?? request.delayMs;
  const terms = traceparent ? { ...task.terms, policy: withTraceparent(task.terms.policy, traceparent) } : task.terms;
  const submissions = request.children.map((child) => {
    const { id, input } = child;
    const submission = submissionOf(task, { id, tenant, input, terms, priority, delayMs }, child, limits);
    if (request.isRetry) submission.ifExists ??= 'retry';
    // A parent is given the result by the store, and never fetches it.
    if (group) submission.awaitsFetch = undefined;
    return submission;
  });
  return { submissions, lineage, group };
}
