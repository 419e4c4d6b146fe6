/**
 * What an awaited child knows of the operations that wait for it: how many there are, and what they hold until it ends.
 * That is each one's serial key and, if its task has an `identity`, its own id. `operations/deadlocks.ts` adds
 * their places under `maxActive`. Its JSON is a stored format.
 */
import { quote } from '../protocol/suggest.js';
import { orderKeyOf } from '../task/check-input.js';
import type { AnyTaskOptions } from '../task/options.js';
import { TaskError } from '../task/task-error.js';
import type { ReplayHost } from './host.js';
import { MAX_DEPTH } from './limits.js';
import { Misuse } from './misuse.js';

/** An array, since each child of a map stores it. */
type Lineage = [depth: number, ...held: string[]];

/** `below` is the lineage of the attempt's children. */
export function lineageBelow(host: ReplayHost, step: string): { below: string; held: string[] } {
  const [depth, ...above]: Lineage = host.lineage ? JSON.parse(host.lineage) : [0];
  if (depth >= MAX_DEPTH) {
    const cause = `Step ${quote(step)} is past the limit of children ${MAX_DEPTH} deep.`;
    throw new Misuse(`${cause} Use ctx.submit, which does not wait, or a loop.`, 'too_many_steps');
  }
  const { task, id, input } = host;
  const held = [...above, ...heldBy(task, task.identity && id, orderKeyOf(task, input))];
  return { below: JSON.stringify([depth + 1, ...held] satisfies Lineage), held };
}

export function refuseDeadlock(
  held: string[],
  task: AnyTaskOptions,
  child: { id?: string; orderKey?: string },
  step: string,
): void {
  const needed = held.length > 0 && heldBy(task, child.id, child.orderKey).find((each) => held.includes(each));
  if (!needed) return;
  const cause = `Step ${quote(step)} would wait for ever, because its child of task ${quote(task.name)}`;
  throw new TaskError(
    'deadlock',
    needed === child.id
      ? `${cause} is, by its identity, an operation that waits for it. Give it another input.`
      : `${cause} needs the serial key ${quote(child.orderKey as string)}, which this operation or one above it holds. Give the child another key or stream, or use ctx.submit.`,
  );
}

function heldBy({ name, order }: AnyTaskOptions, id: string | undefined, orderKey: string | undefined): string[] {
  return [...(id ? [id] : []), ...(order?.mode === 'serial' ? [JSON.stringify([order.stream ?? name, orderKey])] : [])];
}
