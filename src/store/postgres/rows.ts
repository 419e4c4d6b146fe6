/** Converts the seam's requests to the routines' arguments, and the routines' answers to the seam's types. */
import type { ClaimInTurn } from '../engine.js';
import type {
  Acceptance,
  Append,
  Children,
  Claimed,
  FollowUp,
  Gate,
  Lease,
  NewEntry,
  OperationRecord,
  Renewal,
  Resize,
  Settlement,
  StatusRecord,
  Submission,
  Terms,
} from '../store.js';

export function wholeMs(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : Math.ceil(ms);
}

export function termsRow(terms: Terms): object {
  return {
    policy: terms.policy,
    keep_for: wholeMs(terms.keepForMs),
    keep_failed_for: wholeMs(terms.keepFailedForMs),
    start_within: wholeMs(terms.startWithinMs),
  };
}

export function taskRow({ name, limit, maxRunning, rateLimit, lastTenant }: ClaimInTurn['tasks'][number]): object {
  return { name, limit, maxRunning, max: rateLimit?.max, perMs: wholeMs(rateLimit?.perMs), last: lastTenant };
}

export function claimRow(claim: ClaimInTurn): string {
  return JSON.stringify({ ...claim, tasks: claim.tasks.map(taskRow) });
}

function followUpRow({ tenant, task, to, withResult, line, terms }: FollowUp): object {
  return { tenant, task, address: to, with_result: withResult, line, ...termsRow(terms) };
}

/** Returns a test of whether a submission gives a gate another width or rate than an earlier one in its batch did. */
function watchForResizes(): (task: string, tenant: string, gates: Gate[]) => boolean {
  const first = new Map<string, Gate | 'resized'>();
  return (task, tenant, gates) => {
    let resizes = false;
    for (const gate of gates) {
      const name = `${task}\0${tenant}\0${gate.name}`;
      const earlier = first.get(name) ?? gate;
      const agrees = earlier !== 'resized' && earlier.width === gate.width && earlier.perMs === gate.perMs;
      first.set(name, agrees ? earlier : 'resized');
      resizes ||= !agrees;
    }
    return resizes;
  };
}

/** The server accepts a row with `repeats` by itself, since it depends on an earlier one. */
export function submissionRows(submissions: Submission[], needsSurvey?: (each: Submission) => boolean): object[] {
  const resizesGate = watchForResizes();
  const seen = new Set<string>();
  const seenBefore = (name: string): boolean => seen.size === seen.add(name).size;
  return submissions.map((submission, index) => {
    const { id, tenant, task, key, sender, order } = submission;
    const repeatsKey = key !== undefined && seenBefore(`${tenant}\0${task}\0${key}`);
    const gates = submission.gates?.length ? submission.gates : undefined;
    const resizes = gates && resizesGate(task, tenant, gates);
    return {
      n: index + 1,
      id,
      tenant,
      task,
      input: submission.input,
      priority: submission.priority,
      delay: wholeMs(submission.delayMs) || undefined,
      ...termsRow(submission.terms),
      if_exists: submission.ifExists,
      awaits_fetch: submission.awaitsFetch,
      key,
      fingerprint: submission.fingerprint,
      sender: sender?.name,
      number: sender?.number,
      gap_timeout: wholeMs(sender?.gapTimeoutMs),
      stream: order?.stream,
      serial: order?.serial,
      block: order?.block,
      max_queued: submission.maxQueued,
      repeats: seenBefore(id) || repeatsKey || resizes || undefined,
      follow_ups: submission.followUps?.length ? submission.followUps.map(followUpRow) : undefined,
      gates,
      tags: submission.tags?.length ? submission.tags : undefined,
      folder: submission.folder,
      unsurveyed: needsSurvey?.(submission) === false || undefined,
    };
  });
}

/** Of several for one gate, the last counts. */
export function resizeRows(resizes: Resize[]): object[] {
  const latest = new Map(resizes.map((each) => [`${each.task}\0${each.tenant}\0${each.name}`, each]));
  return [...latest.values()].map(({ task, tenant, name, width, perMs }) => ({
    task,
    tenant,
    name,
    width,
    per_ms: wholeMs(perMs),
  }));
}

/** A fence begins with its operation's `seq`, which is the lease's primary key. */
export function seqOf({ fence }: Lease): number {
  return Number(/^\d{1,15}(?=-)/.exec(fence)?.[0] ?? 0);
}

function childRows(parent: string, { submissions, lineage, group }: Children): object {
  const children = submissionRows(submissions).map((row, index) =>
    Object.assign(row, { parent, lineage, child_index: group?.indexes[index] }),
  );
  return { children, group_name: group?.name, width: group?.width, fails_fast: group?.failsFast };
}

/** The server parses an entry's JSON once for each level of nesting, which a text of this length is spared. */
export const LONG_TEXT = 65_536;

function entryRow(entry: NewEntry, longTexts: string[]): object {
  const { name, replaces, text } = entry;
  return text.length < LONG_TEXT ? entry : { name, replaces, long_text: longTexts.push(text) };
}

/**
 * The server writes a round of appends with one statement. Appends to different operations share a round, since their
 * order cannot matter. One with children may change other operations, so it has a round to itself.
 * Long texts are moved to `longTexts`, if that is given.
 */
export function appendRows(appends: Append[], longTexts?: string[]): object[] {
  const latestRound = new Map<string, number>();
  let [firstOpenRound, lastRound] = [1, 0];
  return appends.map(({ id, fence, journal, entries, keepsFiles, resetsFailures, children }, index) => {
    const round = children ? lastRound + 1 : Math.max(firstOpenRound, (latestRound.get(id) ?? 0) + 1);
    latestRound.set(id, round);
    lastRound = Math.max(lastRound, round);
    if (children) firstOpenRound = round + 1;
    const seq = fence === undefined ? undefined : seqOf({ id, fence });
    const row = {
      n: index + 1,
      round,
      seq,
      id,
      fence,
      side: journal,
      entries: longTexts ? entries.map((entry) => entryRow(entry, longTexts)) : entries,
      keeps_files: keepsFiles,
      resets_failures: resetsFailures,
    };
    return children ? { ...row, ...childRows(id, children) } : row;
  });
}

export function renewalRow(renewal: Renewal, index: number): object {
  const { id, fence, leaseMs, progress } = renewal;
  return { n: index + 1, seq: seqOf(renewal), id, fence, lease_ms: wholeMs(leaseMs), progress };
}

export function settlementRow(settlement: Settlement, index: number): object {
  const { id, fence, verdict, ifLapsed, ifProvisional, hasFiles } = settlement;
  const row = {
    n: index + 1,
    seq: seqOf(settlement),
    id,
    fence,
    if_lapsed: ifLapsed,
    if_provisional: ifProvisional,
    has_files: hasFiles,
  };
  if (verdict.kind === 'succeed') return { ...row, status: 'succeeded', result: verdict.result, files: verdict.files };
  if (verdict.kind === 'fail') return { ...row, status: 'failed', ...verdict.failure };
  if (verdict.kind === 'release') return { ...row, status: 'queued', expires_at: wholeMs(verdict.expiresAt) };
  if (verdict.kind === 'suspend') {
    const { waitsFor, seen, wakeAt, progress, error } = verdict;
    return { ...row, status: 'running', waits_for: waitsFor, seen, wake_at: wholeMs(wakeAt), progress, error };
  }
  const { failure, delayMs, charged, alone } = verdict;
  return { ...row, status: 'queued', ...failure, delay: wholeMs(delayMs), charged, alone: !!alone };
}

export function statusRecordRow({ kind, name, text, keepForMs, durable }: StatusRecord, n: number): object {
  return { n, board: kind, name, text, keep_for: wholeMs(keepForMs), durable };
}

/** SQL's nulls become absent fields. */
export function withoutNulls<Shape extends object>(row: Shape): Shape {
  const shape: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(row)) if (value !== null) shape[name] = value;
  return shape as Shape;
}

/** A plain operation's row has no column that can be null. */
export function toClaimed(row: Claimed): Claimed {
  return row.lineage === undefined ? row : withoutNulls(row);
}

export function toRecord(row: OperationRecord): OperationRecord {
  const record = withoutNulls(row);
  if (record.outlook) record.outlook = withoutNulls(record.outlook);
  if (record.outlook?.gate) record.outlook.gate = withoutNulls(record.outlook.gate);
  if (record.suspended) record.suspended = withoutNulls(record.suspended);
  return record;
}

export function toAcceptance(row: Acceptance): Acceptance {
  return row.kind === 'refused' ? row : { kind: row.kind, operation: toRecord(row.operation) };
}
