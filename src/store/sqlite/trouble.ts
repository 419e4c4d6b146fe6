import { GROUPED_DEAD_LETTERS, HELD_CAP, TROUBLE_LIMIT, type Trouble } from '../store.js';
import type { Connection, ReadStep } from './connection.js';

export async function readTrouble(readStep: ReadStep): Promise<Trouble> {
  return {
    deadLetters: await readDeadLetters(readStep),
    blockedStreams: await readStep((db) => firstOfEach(db, NEXT_BLOCKED_STREAM)),
    heldSenders: await readStep((db) => firstOfEach(db, NEXT_HELD_SENDER)),
  };
}

type DeadLetters = Trouble['deadLetters'][number];

const DEAD = `ns_operations INDEXED BY ns_operations_dead WHERE status = 'failed' AND task = @task`;
const GROUPS = `
  WITH groups AS MATERIALIZED (
    SELECT code, count(*) AS count, max(finished_at) AS at, seq FROM (
      SELECT seq, code, finished_at FROM ${DEAD} ORDER BY finished_at DESC, seq DESC LIMIT ${GROUPED_DEAD_LETTERS})
    GROUP BY code ORDER BY count DESC, at DESC LIMIT ${TROUBLE_LIMIT})
  SELECT task, g.code, count, id, error, at FROM groups g CROSS JOIN ns_operations USING (seq)`;

async function readDeadLetters(readStep: ReadStep): Promise<DeadLetters[]> {
  let largest: DeadLetters[] = [];
  for (const task of await readStep((db) => db.all<{ task: string }>('SELECT task FROM ns_tasks WHERE failed > 0'))) {
    largest.push(...(await readStep((db) => db.all<DeadLetters>(GROUPS, task))));
    largest = largest.sort((a, b) => b.count - a.count || b.at - a.at).slice(0, TROUBLE_LIMIT);
  }
  return largest;
}

const NEXT_BLOCKED_STREAM = `
  SELECT o.stream AS owner, s.tenant, s.name AS stream, id, position, last - position AS behind
  FROM ns_operations o INDEXED BY ns_operations_blocking CROSS JOIN ns_streams s ON s.stream = o.stream
  WHERE status = 'failed' AND block AND position IS NOT NULL AND o.stream > ? ORDER BY o.stream, position LIMIT 1`;

const HELD = 'INDEXED BY ns_numbers_holders WHERE held_until IS NOT NULL';
const NEXT_HELD_SENDER = `
  SELECT sender AS owner, tenant, name, through + 1 AS missing, held_until AS until,
    (SELECT count(*) FROM (SELECT 1 FROM ns_numbers ${HELD} AND sender = n.sender LIMIT ${HELD_CAP})) AS held
  FROM (SELECT sender, held_until FROM ns_numbers ${HELD} AND sender > ? ORDER BY sender, held_until LIMIT 1) n
  CROSS JOIN ns_senders USING (sender)`;

/** Takes one row for each stream or sender, and skips the rest of its rows by index, however many they are. */
function firstOfEach<Entry>(db: Connection, next: string): Entry[] {
  const entries: Entry[] = [];
  for (let after = 0; entries.length < TROUBLE_LIMIT; ) {
    const row = db.one<{ owner: number }>(next, after);
    if (!row) break;
    const { owner, ...entry } = row;
    entries.push(entry as Entry);
    after = owner;
  }
  return entries;
}
