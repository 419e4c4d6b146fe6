/**
 * Registers `onFailure` in the store, as the follow-up of every dead letter. The store has to know about it, because a
 * process that has never seen the hook may submit an operation, or fail one in a sweep.
 */
import type { Backend } from '../backend/backend.js';
import { INTERNAL_TENANT } from '../operations/submit/follow-ups.js';
import { FAILURES_RECORDS, type FailureFollowUp } from '../store/store.js';
import { ON_FAILURE_TASK } from '../worker/hooks.js';

/** Long enough to cover workers that are scaled to zero. After that, the hook is assumed to have been removed. */
const KEEP_MS = 7 * 24 * 3_600_000;
/** The record is rewritten often, since a Redis that loses its data loses this too. */
const RENEW_MS = 5000;

/** Does nothing where there is no such hook. */
export async function registerFailureHook({ catalog, store }: Backend): Promise<void> {
  const terms = catalog.terms.get(ON_FAILURE_TASK);
  if (!terms) return;
  const text = JSON.stringify({ tenant: INTERNAL_TENANT, task: ON_FAILURE_TASK, terms } satisfies FailureFollowUp);
  await store.oversight.putRecords([{ kind: FAILURES_RECORDS, name: FAILURES_RECORDS, text, keepForMs: KEEP_MS }]);
}

/** Resolves, after the first registration, to a function that stops the renewals. With no hook, it does nothing. */
export async function keepFailureHookRegistered(backend: Backend): Promise<(() => void) | undefined> {
  if (!backend.catalog.terms.has(ON_FAILURE_TASK)) return undefined;
  await registerFailureHook(backend);
  // The sweeper reports an outage.
  const timer = setInterval(() => registerFailureHook(backend).catch(() => undefined), RENEW_MS).unref();
  return () => clearInterval(timer);
}
