import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OffsetTracker } from './offset-tracker.js';

/** A fetch says which of its offsets are records, and not markers. A number picks an unfinished record to finish. */
const steps = fc.array(fc.oneof(fc.array(fc.boolean(), { maxLength: 6 }), fc.nat(), fc.nat()), { maxLength: 80 });

test('the commit passes all the finished work that it can, and no other, and never goes back', () => {
  const property = fc.property(fc.bigInt(0n, 2n ** 60n), steps, (start, script) => {
    const tracker = new OffsetTracker(start);
    const settled: boolean[] = [];
    let last = start;
    for (const step of script) {
      if (Array.isArray(step)) {
        const offsets = step.flatMap((isRecord, index) => (isRecord ? [start + BigInt(settled.length + index)] : []));
        settled.push(...step.map((isRecord) => !isRecord));
        tracker.fetched(offsets, start + BigInt(settled.length));
      } else {
        const open = [...settled.keys()].filter((index) => !settled[index]);
        if (open.length === 0) continue;
        settled[open[step % open.length]] = true;
        tracker.finished(start + BigInt(open[step % open.length]));
      }
      expect(tracker.committable).toBe(start + BigInt([...settled, false].indexOf(false)));
      expect(tracker.committable).toBeGreaterThanOrEqual(last);
      last = tracker.committable;
    }
  });
  fc.assert(property, { seed: 5 });
});
