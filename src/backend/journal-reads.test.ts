import { expect, it } from 'vitest';
import { JournalReads } from './journal-reads.js';

const range = (after) => ({ id: 'a', after, limit: 1, maxBytes: 1 });

it('gives each read its own page, from as few round trips as the limit allows', async () => {
  const sizes = [];
  const reads = new JournalReads({
    async readJournals(ranges) {
      sizes.push(ranges.length);
      return ranges.map(({ after }) => ({ entries: [], more: false, now: after }));
    },
  });
  const afters = Array.from({ length: 230 }, (_, n) => n);
  const pages = await Promise.all(afters.map((after) => reads.read(range(after))));
  expect([pages.map(({ now }) => now), sizes]).toEqual([afters, [100, 100, 30]]);
});

it('does not add a read to a round trip that has begun, or fail it with that one', async () => {
  let later;
  const reads = new JournalReads({
    async readJournals([{ after }]) {
      if (after === 2) return [{ entries: [], more: false, now: 2 }];
      later = reads.read(range(2));
      throw new Error('The store is down.');
    },
  });
  await expect(reads.read(range(1))).rejects.toThrow('The store is down.');
  expect((await later).now).toBe(2);
});
