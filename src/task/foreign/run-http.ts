/** One attempt of an `http()` handler. */
import { retryAfterOf } from '../../protocol/retry-after.js';
import type { Context } from '../context.js';
import { TaskError, withRetryAfter } from '../task-error.js';
import { type Answer, CallFailed, call } from './call.js';
import {
  applyReport,
  excerpt,
  failureIn,
  hasOutput,
  inputText,
  parseOutput,
  readLines,
  readWhole,
  tooLarge,
} from './payloads.js';

const ANSWER = "The service's answer";
const LINE = "A line of the service's answer";
const MAX_ERROR_BYTES = 65_536;

export async function runHttp(url: URL, given: Record<string, string>, input: unknown, ctx: Context): Promise<unknown> {
  const headers = { 'content-type': 'application/json', accept: 'application/json, application/x-ndjson', ...given };
  try {
    const answer = await call(url, { method: 'POST', headers, body: Buffer.from(inputText(input)) }, ctx);
    if (answer.status >= 300) throw withRetryAfter(await errorFromStatus(answer), retryAfterOf(answer.headers));
    if (/^application\/x-ndjson\b/i.test(answer.headers['content-type'] ?? '')) return await followLines(answer, ctx);
    return parseOutput(await readWhole(answer.body, ANSWER, ctx.maxResultBytes), ANSWER);
  } catch (error) {
    if (!(error instanceof CallFailed)) throw error;
    const what = error.sent ? 'gave no complete answer' : 'could not be reached';
    throw new TaskError('handler_error', `The service ${what} (${error.reason}).`, { retry: true, cause: error.cause });
  }
}

async function followLines({ body }: Answer, ctx: Context): Promise<unknown> {
  for await (const line of readLines(body, ctx.maxResultBytes)) {
    if (line.length > ctx.maxResultBytes) throw tooLarge(LINE, ctx.maxResultBytes);
    const report = parseOutput(line, LINE);
    // A blank line keeps a proxy from timing out.
    if (report === null) continue;
    if (isResult(report)) return report.result;
    const failure = applyReport(report, LINE, ctx);
    if (failure) throw failure;
  }
  throw new TaskError('handler_error', `${ANSWER} ended with no {"result": …} line.`, { retry: true });
}

/** A language that writes every field of a record sends `"result": null` beside its progress, output or error. */
function isResult(report: unknown): report is { result: unknown } {
  const { result, progress, error } = report as Record<string, unknown>;
  return result === null ? !progress && !error && !hasOutput(report) : result !== undefined && !failureIn(report);
}

/** The status says whether to retry, even if the body cannot be read. */
async function errorFromStatus({ status, body }: Answer): Promise<TaskError> {
  const retry = status >= 500 || status === 408 || status === 429;
  const bytes = await readWhole(body, ANSWER, MAX_ERROR_BYTES).catch(() => Buffer.alloc(0));
  try {
    const own = failureIn(JSON.parse(bytes.toString()), retry);
    if (own) return own;
  } catch {
    // The body is not JSON, so it is probably a framework's error page.
  }
  const fix = status < 400 ? ' Redirects are not followed, so give http() the final URL.' : '';
  const cause = excerpt(bytes) || undefined;
  return new TaskError('handler_error', `The service answered ${status}.${fix}`, { retry, cause });
}
