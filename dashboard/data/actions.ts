/** An admin's actions. Each shows its outcome in a toast. Bulk actions and deletions ask for confirmation first. */
import { messageOf } from '../../src/protocol/errors.js';
import type { Operation } from '../../src/protocol/wire.js';
import { GROUPED_DEAD_LETTERS } from '../../src/store/limits.js';
import { askToConfirm } from '../parts/confirmation.js';
import { showToast } from '../parts/toast.js';
import { clip, counted } from '../text/format.js';
import { refreshAll } from './poll.js';
import { server, setPaused } from './server.js';

export type Verb = 'retry' | 'cancel' | 'delete';

/** An operation as the page showed it. */
type Shown = Pick<Operation, 'id' | 'status' | 'finishedAt'>;

const COUNT_CAVEAT = `There may be more: a group counts only among its task's last ${counted(GROUPED_DEAD_LETTERS, 'dead letter')}.`;
const DELETE_WARNING = 'Inputs, results and files go too. This cannot be undone.';
export const VERBS: Record<Verb, { label: string; done: string; warning: string }> = {
  retry: { label: 'Retry', done: 'Retried', warning: 'Each runs again, with fresh retries.' },
  cancel: { label: 'Cancel', done: 'Canceled', warning: 'Those that are running are told to stop.' },
  delete: { label: 'Delete', done: 'Deleted', warning: DELETE_WARNING },
};

/** Resolves to whether it was done. */
async function perform(action: () => Promise<string>): Promise<boolean> {
  try {
    showToast(await action());
    return true;
  } catch (error) {
    showToast(messageOf(error), 'bad');
    return false;
  } finally {
    refreshAll();
  }
}

function confirm(verb: Verb, what: string, scope = ''): Promise<boolean> {
  const { label, warning } = VERBS[verb];
  const title = `${label} ${what}?`;
  return askToConfirm({ title, text: `${scope} ${warning}`, yes: label, danger: verb !== 'retry' });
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
  // The list may be out of date, so the server checks that nobody has retried the operation since.
  if (verb === 'delete') return server().delete(shown.id, shown);
  const after = await server()[verb](shown.id);
  if (verb === 'cancel' && after.status !== 'canceled') throw new Error(`It had already ${after.status}.`);
}

/** With no task or code, it acts on all of them. `count` may be out of date, and is only shown as a guide. */
export async function actOnDeadLetters(
  verb: 'retry' | 'delete',
  { task, code, count }: { task?: string; code?: string; count: number },
): Promise<void> {
  const what = `the dead letters of ${task ?? 'every task'}${code === undefined ? '' : ` with the code ${clip(code, 80)}`}`;
  const scope = `This takes all that match: ${counted(count, 'operation')} at the last count.`;
  if (!(await confirm(verb, what, code === undefined ? scope : `${scope} ${COUNT_CAVEAT}`))) return;
  await perform(async () => {
    showToast('Working through the dead letters…');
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
