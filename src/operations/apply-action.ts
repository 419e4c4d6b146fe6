import type { Backend } from '../backend/backend.js';
import type { Action, ActionResult, Lease, OperationRecord } from '../store/store.js';

/** Long enough for a run of actions to share one sweep. */
const SWEEP_IN_MS = 10;

/** Cancels, retries or removes operations in the store, then wakes waiters and workers, and removes files. */
export async function applyAction(
  { store, events, fileRetention, metrics }: Backend,
  action: Action,
  ids: string[],
): Promise<ActionResult[]> {
  const results = await store.act(action, ids);
  const withFiles: Lease[] = [];
  for (const { applied, operation } of results) {
    if (!applied || !operation) continue;
    if (action.kind === 'remove') withFiles.push(...foldersOf(operation));
    if (action.kind === 'cancel') {
      metrics.ended(operation.task, 'canceled');
      events.emit('canceled', operation.id);
    }
    if (action.kind !== 'retry') events.emit('ended', operation.id);
  }
  // A retry queues work, and a cancel or a removal can free a stream's key.
  events.emit('work');
  // The sweeper cancels a parent's children, and lets go of those that were kept for their files.
  if (action.kind !== 'retry') events.emit('due', SWEEP_IN_MS);
  await fileRetention.discardRemoved(withFiles);
  return results;
}

function foldersOf({ id, files, fence, folders = [] }: OperationRecord): Lease[] {
  return [...new Set(files && fence ? [...folders, fence] : folders)].map((each) => ({ id, fence: each }));
}
