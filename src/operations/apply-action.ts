import type { Backend } from '../backend/backend.js';
import type { Action, ActionResult, Lease } from '../store/store.js';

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
    if (operation.files && operation.fence) withFiles.push({ id: operation.id, fence: operation.fence });
    if (action.kind === 'cancel') {
      metrics.ended(operation.task, 'canceled');
      events.emit('canceled', operation.id);
    }
    if (action.kind !== 'retry') events.emit('ended', operation.id);
  }
  // A retry queues work, and a cancel or a removal can free a stream's key.
  events.emit('work');
  await fileRetention.discardRemoved(withFiles);
  return results;
}
