/** Applies a tasks file's hooks: `around` wraps each task, and `onFailure` becomes a built-in task. */

import { setTimeout as sleep } from 'node:timers/promises';
import { type FollowUpInput, viewCause } from '../lifecycle/follow-up-input.js';
import type { Collected } from '../task/collect.js';
import type { Context } from '../task/context.js';
import { type CurrentAttempt, currentAttempt } from '../task/current-attempt.js';
import { type Hooks, SHUTDOWN_MS } from '../task/hooks.js';
import type { AnyTaskOptions } from '../task/options.js';
import { isRemote } from '../task/remote.js';
import type { Task } from '../task/task.js';
import { TaskError } from '../task/task-error.js';
import type { Log } from '../telemetry/log.js';

export const ON_FAILURE_TASK = 'raincheck.on-failure';

export function withHooks({ tasks, hooks: { around, onFailure } }: Collected): Task[] {
  const wrapped = around ? tasks.map((task) => (isRemote(task.options) ? task : withAround(task, around))) : tasks;
  return onFailure ? [...wrapped, failureTask(onFailure)] : wrapped;
}

/** It never rejects, and never waits past `SHUTDOWN_MS`: the process has to end either way. */
export async function runShutdownHook({ onShutdown }: Hooks, log: () => Log): Promise<void> {
  if (!onShutdown) return;
  const done = new AbortController();
  const tooLong = sleep(SHUTDOWN_MS, undefined, { signal: done.signal }).then(() => {
    throw new Error(`It had not ended after ${SHUTDOWN_MS / 1000}s.`);
  });
  try {
    await Promise.race([tooLong, (async () => onShutdown())()]);
  } catch (err) {
    log().error({ err }, 'The onShutdown hook failed.');
  }
  done.abort();
}

function withAround({ name, options }: Task, around: NonNullable<Hooks['around']>): Task {
  const run: AnyTaskOptions['run'] = async (input, ctx) => {
    const attempt = currentAttempt.getStore() as CurrentAttempt;
    let handling: Promise<unknown> | undefined;
    const next = (): Promise<unknown> => {
      // A handler that waits never returns, and the hook must still get to release what it holds.
      handling ??= attempt.untilLeft((async () => options.run(input, ctx))());
      // If the hook does not await `next`, a failed attempt must not become an unhandled rejection.
      handling.catch(() => undefined);
      return handling;
    };
    try {
      await around(ctx, next);
    } finally {
      // Otherwise a retry could begin beside a handler that is still running.
      await handling?.catch(() => undefined);
    }
    if (handling) return handling;
    throw new TaskError('handler_error', 'The "around" hook ended without calling next(), so the handler never ran.');
  };
  return { name, options: { ...options, run } };
}

function failureTask(onFailure: NonNullable<Hooks['onFailure']>): Task {
  const run = async (input: unknown, ctx: Context): Promise<void> => {
    const operation = { ...viewCause(input as FollowUpInput), tenant: (input as FollowUpInput).to.tenant };
    await onFailure(operation as Parameters<typeof onFailure>[0], ctx);
  };
  // The backoff grows from a second to an hour, so the retries last about a day.
  const terms = { retries: 35, timeout: '1m', keepFor: 0 } as const;
  return { name: ON_FAILURE_TASK, options: { name: ON_FAILURE_TASK, run, ...terms } };
}
