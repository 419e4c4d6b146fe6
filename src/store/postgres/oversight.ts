/** What operators read and set. A long read takes several calls, so that none of them nears the time limit. */
import type { Engine } from '../engine.js';
import { type Counts, type LaneCounts, largestBy, type Obstacle, sumChildren } from '../store.js';
import type { Commits } from './commits.js';
import type { Announcer } from './hints.js';
import { statusRecordRow, withoutNulls } from './rows.js';

interface Parts {
  readRows<Row>(routine: string, ...values: unknown[]): Promise<Row[]>;
  commits: Commits;
  announcer: Announcer;
  testTime(): number | null;
}

export function oversight({ readRows, commits, announcer, testTime }: Parts): Engine['oversight'] {
  const read = async <Row>(routine: string, ...values: unknown[]): Promise<Row> =>
    (await readRows<Row>(routine, ...values))[0] as Row;

  async function counts(): Promise<Counts> {
    const { now, tasks } = await read<Counts>('read_census', testTime());
    return { now, tasks: tasks.map(withoutNulls) };
  }

  return {
    counts,
    trouble: () => read('read_blockages'),
    deadLetters: (task, limit) => read('read_dead_letters', task, limit),
    async lanes() {
      const lanes: LaneCounts[] = [];
      for (const { task, queued } of (await counts()).tasks)
        if (queued > 0) lanes.push(...(await read<typeof lanes>('read_lanes', task)));
      return largestBy('queued', lanes);
    },
    fullGates: () => read('read_full_gates'),
    countChildren: (parent) => sumChildren((after) => read('count_children', parent, after)),
    leases: (workers) => read('read_leases', workers),
    obstacle: async (id) => (await read<Obstacle | null>('read_obstacle', id)) ?? undefined,
    skipGap: async ({ tenant, name, missing }) =>
      (await commits.run<{ skipped: boolean }>('skip_gap', [testTime(), tenant, name, missing])).skipped,
    async pause(task, paused) {
      await commits.run('pause', [task, paused]);
      if (!paused) announcer.announce(['work']);
    },
    async putRecords(records) {
      await commits.run('post_notes', [testTime(), JSON.stringify(records.map(statusRecordRow))]);
    },
    readRecords: (kind, since) => readRows('read_notes', testTime(), kind, since),
  };
}
