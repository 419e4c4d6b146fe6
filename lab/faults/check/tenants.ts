/** Checks that tenants see nothing of each other, and that one's crash fails no other's work. */
import { isAtMostOnce, RETRIES } from '../settings.js';
import { type Rule, violation } from './evidence.js';

export const tenantsAreApart: Rule = function* (evidence) {
  const ownerOf = (id: string): string | undefined => evidence.operations.get(id)?.submits[0]?.tenant;
  for (const { id, route, status } of evidence.all('peek')) {
    if (status > 0 && status < 500 && status !== 403 && status !== 404)
      yield violation('invented', id, `answered ${status} to another's ${route}`);
  }
  for (const { tenant, ids } of evidence.all('listed')) {
    for (const id of ids)
      if ((ownerOf(id) ?? tenant) !== tenant) yield violation('invented', id, `was listed for ${tenant}`);
  }
  for (const { id, tenant } of evidence.all('start')) {
    if ((ownerOf(id) ?? tenant) !== tenant) yield violation('invented', id, `ran as ${tenant}`);
  }
  for (const { id, signedFor } of evidence.all('hook')) {
    if (signedFor !== ownerOf(id)) yield violation('invented', id, `had a webhook that was signed for ${signedFor}`);
  }
};

/** An attempt that died with a neighbour's process must cost no retry, and at-most-once work must have no such neighbour. */
export const crashFailsNoOther: Rule = function* (evidence) {
  const crashes = new Map(evidence.all('crash').map((crash) => [crash.pid, crash]));
  for (const { id, task, kept, starts, ends, submits } of evidence.operations.values()) {
    if (kept?.code !== 'worker_lost') continue;
    const cutShort = starts.filter(({ attempt, pid, at }) => {
      const crash = crashes.get(pid);
      const culprit = crash && evidence.operations.get(crash.id);
      const isAlike = culprit?.task === task && culprit?.submits[0]?.tenant === submits[0]?.tenant;
      // Process ids are used again, so the crash must be near the start.
      return (
        crash && !isAlike && at <= crash.at && crash.at - at < 15_000 && !ends.some((end) => end.attempt === attempt)
      );
    });
    if (cutShort.length > 0 && (kept.attempt ?? 0) - cutShort.length <= (isAtMostOnce(task) ? 0 : RETRIES))
      yield violation('lost', id, "failed because another's handler crashed");
  }
};
