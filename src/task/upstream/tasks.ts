/** The built-in tasks behind `--upstream`. */
import { SetupError } from '../../protocol/errors.js';
import { parseHttpUrl } from '../../protocol/http-url.js';
import { UPSTREAM_ONCE_TASK, UPSTREAM_TASK } from '../../protocol/upstream.js';
import type { Context } from '../context.js';
import type { AnyTaskOptions } from '../options.js';
import type { Task } from '../task.js';
import type { UpstreamInput } from './input.js';

export interface Upstream {
  url: string;
  retries: number;
  timeoutMs: number;
  /** Whether there is a file store for large responses. */
  hasFiles: boolean;
}

export function upstreamTasks(upstream: Upstream | undefined): Task[] {
  if (!upstream) return [];
  const url = parseHttpUrl(upstream.url);
  // The message omits the URL, which may contain a password.
  if (!url || /[?#]/.test(url.href))
    throw new SetupError('--upstream must be an http:// or https:// URL with no query, such as http://localhost:8000.');
  const run = async (input: unknown, ctx: Context): Promise<unknown> =>
    (await import('./forward.js')).forward(url, input as UpstreamInput, upstream.hasFiles, ctx);
  const shared = { run, retries: upstream.retries, timeout: upstream.timeoutMs };
  const tasks: AnyTaskOptions[] = [
    { ...shared, name: UPSTREAM_TASK },
    // A crash may come after the request was sent. So only an attempt that reports `NotBegun` is repeated.
    { ...shared, name: UPSTREAM_ONCE_TASK, guarantee: 'at-most-once' },
  ];
  return tasks.map((options) => ({ name: options.name, options }));
}
