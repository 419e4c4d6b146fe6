/** What an admin can do. Each says how it went, and those that touch many operations, or destroy one, ask first. */
import { messageOf } from '../../src/protocol/errors.js';
import type { Operation } from '../../src/protocol/wire.js';
import { GROUPED_DEAD_LETTERS } from '../../src/store/limits.js';
import { ask } from '../parts/question.js';
import { tell } from '../parts/toast.js';
import { clip, counted } from '../text/format.js';
import { refreshAll } from './poll.js';
import { server, setPaused } from './server.js';

export type Verb = 'retry' | 'cancel' | 'delete';

/** An operation as the page showed it. */
type Shown = Pick<Operation, 'id' | 'status' | 'finishedAt'>;

const UNCOUNTED = `There may be more: a group counts only among its task's last ${counted(GROUPED_DEAD_LETTERS, 'dead letter')}.`;
const GONE = 'Inputs, results and files go too. This cannot be undone.';
export const VERBS: Record<Verb, { label: string; done: string; warning: string }> = {
  retry: { label: 'Retry', done: 'Retried', warning: 'Each runs again, with fresh retries.' },
  cancel: { label: 'Cancel', done: 'Canceled', warning: 'Those that are running are told to stop.' },
  delete: { label: 'Delete', done: 'Deleted', warning: GONE },
};

/** Resolves to whether it was done. */
async function perform(action: () => Promise<string>): Promise<boolean> {
  try {
    tell(await action());
    return true;
  } catch (error) {
    tell(messageOf(error), 'bad');
    return false;
  } finally {
    refreshAll();
  }
}

function confirm(verb: Verb, what: string, scope = ''): Promise<boolean> {
  const { label, warning } = VERBS[verb];
  return ask({ title: `${label} ${what}?`, text: `${scope} ${warning}`, yes: label, grave: verb !== 'retry' });
}

export async function actOn(verb: Verb, shown: Shown[]): Promise<boolean> {
  if ((verb === 'delete' || shown.length > 1) && !(await confirm(verb, counted(shown.length, 'operation'))))
    return false;
  return perform(async () => {
    const answers = await Promise.allSettled(shown.map((operation) => actOnOne(verb, operation)));
    const refusals = answers.filter((answer) => answer.status === 'rejected');
    const summary = `${VERBS[verb].done} ${counted(shown.length - refusals.length, 'operation')}`;
    if (!refusals[0]) return `${summary}.`;
    throw new Error(`${shown.length > 1 ? `${summary} of ${shown.length}. ` : ''}${messageOf(refusals[0].reason)}`);
  });
}

async function actOnOne(verb: Verb, shown: Shown): Promise<void> {
  // A held list can be long out of date, and someone's retry may have made a result since.
  if (verb === 'delete') return server().delete(shown.id, shown);
  const after = await server()[verb](shown.id);
  if (verb === 'cancel' && after.status !== 'canceled') throw new Error(`It had already ${after.status}.`);
}

/** With neither a task nor a code, it takes them all. `count` is as last read, so it is only told as a guide. */
export async function actOnDeadLetters(
  verb: 'retry' | 'delete',
  { task, code, count }: { task?: string; code?: string; count: number },
): Promise<void> {
  const what = `the dead letters of ${task ?? 'every task'}${code === undefined ? '' : ` with the code ${clip(code, 80)}`}`;
  const scope = `This takes all that match: ${counted(count, 'operation')} at the last count.`;
  if (!(await confirm(verb, what, code === undefined ? scope : `${scope} ${UNCOUNTED}`))) return;
  await perform(async () => {
    tell('Working through the dead letters…');
    const filter = task === undefined && code === undefined ? { all: true as const } : { task, code };
    const done = await server().actOnDeadLetters(verb === 'retry' ? 'retry' : 'purge', filter);
    return `${VERBS[verb].done} ${counted(done.count, 'dead letter')}.`;
  });
}

export function pauseOrResume(task: string, paused: boolean): Promise<boolean> {
  return perform(async () => {
    await setPaused(task, paused);
    return paused ? `Paused ${task}. It still accepts submits, but starts none.` : `Resumed ${task}.`;
  });
}
