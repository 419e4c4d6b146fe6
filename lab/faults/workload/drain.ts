/** Once the faults are over, waits for all the work to end. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation, OperationList } from '../../../src/protocol/wire.js';
import type { Calls } from './calls.js';

/** If the unfinished operations stay the same for this long, the wait gives up. */
const STILL_MS = 60_000;

/** Waits for every operation except those in `stuck`. Then it unblocks their key, and waits for them too. */
export async function drain(calls: Calls, stuck: Set<string>, history: string): Promise<void> {
  const starved = await awaitEnds(calls, stuck);
  for (const { id } of starved) calls.record({ type: 'starved', id });
  writeFileSync(join(history, 'unstuck'), '');
  await awaitEnds(calls, new Set(starved.map(({ id }) => id)));
}

/** Retries the failed operations that block keys, and returns whatever is still unfinished when progress stops. */
async function awaitEnds(calls: Calls, except: Set<string>): Promise<Operation[]> {
  const list = async (query: string): Promise<Operation[]> =>
    (await calls.read<OperationList>(`/v1/operations?limit=1000&${query}`)).operations.filter(
      ({ id }) => !except.has(id),
    );
  let [last, changedAt, emptyReads] = ['', performance.now(), 0];
  // An operation can move from one list to another between two reads, so one empty read is not enough.
  while (emptyReads < 3) {
    const blocking = await list('task=blocking&status=failed');
    await Promise.all(blocking.map(({ id }) => calls.act('retry', id)));
    const live = [...blocking, ...(await list('status=queued')), ...(await list('status=running'))];
    const ids = live
      .map(({ id }) => id)
      .sort()
      .join();
    if (ids !== last) [last, changedAt] = [ids, performance.now()];
    if (performance.now() - changedAt > STILL_MS) return live;
    emptyReads = live.length === 0 ? emptyReads + 1 : 0;
    await sleep(100);
  }
  return [];
}
