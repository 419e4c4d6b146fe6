/** HTTP's `Retry-After`, as RFC 9110 has it in 10.2.3: seconds, or a date. */

/** The three date formats of section 5.6.7. `Date.parse` alone accepts nearly anything, such as "-1". */
const HTTP_DATE =
  /^[a-z]+,? (\d\d?[ -][a-z]{3}[ -]\d{2,4} \d\d:\d\d:\d\d (GMT|UTC|[+-]\d{4})|[a-z]{3} +\d\d? \d\d:\d\d:\d\d \d{4})$/i;

export interface RetryHeaders {
  'retry-after'?: string | null;
  date?: string | null;
}

/**
 * The milliseconds that a response asks its caller to wait, or undefined if it has no valid header. A date is measured
 * from the response's own `Date`, since the sender's clock may not agree with ours.
 */
export function retryAfterOf(headers: RetryHeaders, now: number = Date.now()): number | undefined {
  const asked = headers['retry-after']?.trim() ?? '';
  if (/^\d+(\.\d+)?$/.test(asked)) return Math.min(Math.ceil(Number(asked) * 1000), Number.MAX_SAFE_INTEGER);
  const until = timeOf(asked);
  return until === undefined ? undefined : Math.max(0, until - (timeOf(headers.date ?? '') ?? now));
}

function timeOf(text: string): number | undefined {
  const form = HTTP_DATE.exec(text);
  if (!form) return undefined;
  // The form with no zone is in GMT too, and would be read as local time.
  const time = Date.parse(form[2] ? text : `${text} GMT`);
  return Number.isNaN(time) ? undefined : time;
}
