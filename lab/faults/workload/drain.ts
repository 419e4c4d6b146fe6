/** Once the faults are over, waits for all the work to end. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Operation, type OperationList, SCHEDULE_TASK } from '../../../src/protocol/wire.js';
import type { Calls } from './calls.js';
import type { Workload } from './workload.js';

/** Schedules go on until the site stops. */
const isOfSchedule = ({ task }: Operation): boolean => task === 'tick' || task === SCHEDULE_TASK;

/**
 * Waits for every operation except those that are stuck. Then it frees those, and waits for them too. A wait gives up
 * once nothing has changed for `stillMs`.
 */
export async function drain(workload: Workload, stillMs: number): Promise<void> {
  const { calls, stuck, messages } = workload;
  const starved = await awaitEnds(calls, stuck, stillMs);
  for (const { id } of starved) calls.record({ type: 'starved', id });
  await workload.unstick();
  const givenUp = new Set(starved.map(({ id }) => id));
  await awaitEnds(calls, givenUp, stillMs);
  if (!messages) return;
  // Submits can still be waiting in the broker.
  await messages.settled(stillMs);
  await awaitEnds(calls, givenUp, stillMs);
}

/** Retries the failed operations that block keys, and returns whatever is still unfinished when progress stops. */
async function awaitEnds(calls: Calls, except: Set<string>, stillMs: number): Promise<Operation[]> {
  const list = async (query: string): Promise<Operation[]> =>
    (await calls.read<OperationList>(`/v1/operations?limit=1000&${query}`)).operations.filter(
      (operation) => !except.has(operation.id) && !isOfSchedule(operation),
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
    if (performance.now() - changedAt > stillMs) return live;
    emptyReads = live.length === 0 ? emptyReads + 1 : 0;
    await sleep(100);
  }
  return [];
}
