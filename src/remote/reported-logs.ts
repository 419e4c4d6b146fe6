/** Stores the log lines of a remote attempt's report. The open block names the report that wrote it, so a repeat adds none. */
import type { Backend } from '../backend/backend.js';
import { addLines, blockEntries, KEPT_LINES, OPEN_BLOCK, parseBlock } from '../output/log-entries.js';
import { logLine } from '../output/log-line.js';
import type { ReportedLine } from '../protocol/work.js';
import type { HeldAttempt } from './lease.js';

/** Logs are dropped, as for any worker, if the store has no room for them or old workers share it. */
export async function storeLogs(
  { store, commits, oldWorkers }: Backend,
  { id, fence, attempt }: HeldAttempt,
  number: number,
  lines: ReportedLine[],
): Promise<void> {
  if (oldWorkers.areRunning) return;
  const [open] = (await store.readJournal({ id, journal: 'logs', names: [OPEN_BLOCK] })).entries;
  const tail = open ? parseBlock(open) : { first: 1, lines: [] };
  if (tail.report?.fence === fence && tail.report.number >= number) return;
  addLines(
    tail,
    lines
      .slice(-KEPT_LINES)
      .map(({ level, message, fields, time }) => logLine(level, attempt, fieldsIn(fields), [message], time)),
  );
  await commits.append({ id, fence, journal: 'logs', entries: blockEntries({ ...tail, report: { fence, number } }) });
}

/** A line is worth keeping even if its fields are not an object. */
function fieldsIn(text = '{}'): object {
  try {
    const fields: unknown = JSON.parse(text);
    return typeof fields === 'object' && !Array.isArray(fields) ? { ...fields } : { fields };
  } catch {
    return { fields: text };
  }
}
