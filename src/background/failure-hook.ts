/**
 * Tells the store that dead letters are to be followed up by `onFailure`. It is the store that has to know, because an
 * operation may be submitted, or failed by a sweep, in a process that has never seen the hook.
 */
import type { Backend } from '../backend/backend.js';
import { INTERNAL_TENANT } from '../operations/submit/follow-ups.js';
import { FAILURES_RECORDS, type FailureFollowUp } from '../store/store.js';
import { ON_FAILURE_TASK } from '../worker/hooks.js';

/** Long enough for workers that are scaled to none. After that, the hook is taken to have been removed. */
const KEEP_MS = 7 * 24 * 3_600_000;
/** Often, since a Redis that has lost its data has lost this too. */
const RENEW_MS = 5000;

/** Does nothing where there is no such hook. */
export async function registerFailureHook({ catalog, store }: Backend): Promise<void> {
  const terms = catalog.terms.get(ON_FAILURE_TASK);
  if (!terms) return;
  const text = JSON.stringify({ tenant: INTERNAL_TENANT, task: ON_FAILURE_TASK, terms } satisfies FailureFollowUp);
  await store.oversight.putRecords([{ kind: FAILURES_RECORDS, name: FAILURES_RECORDS, text, keepForMs: KEEP_MS }]);
}

/** Resolves, once the store has first heard, to the function that stops it. With no such hook, nothing is started. */
export async function keepFailureHookRegistered(backend: Backend): Promise<(() => void) | undefined> {
  if (!backend.catalog.terms.has(ON_FAILURE_TASK)) return undefined;
  await registerFailureHook(backend);
  // The sweeper reports an outage.
  const timer = setInterval(() => registerFailureHook(backend).catch(() => undefined), RENEW_MS).unref();
  return () => clearInterval(timer);
}
