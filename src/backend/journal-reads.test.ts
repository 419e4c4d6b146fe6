import { expect, it } from 'vitest';
import { JournalReads } from './journal-reads.js';

const range = (id, after = 0) => ({ id, after, limit: 1, maxBytes: 2 ** 21 });
/** A page that says how it was read. */
const singly = async ({ id, maxBytes }) => `${id} singly ${maxBytes}`;

it('batches short first pages, up to a limit, and reads later pages singly and whole', async () => {
  const reads = new JournalReads({
    readJournal: singly,
    readJournals: async (ranges) => ranges.map(({ id, maxBytes }) => `${id} of ${ranges.length} ${maxBytes}`),
  });
  const ids = Array.from({ length: 70 }, (_, n) => n);
  const pages = await Promise.all([reads.read(range('later', 1)), ...ids.map((id) => reads.read(range(id)))]);
  expect(pages).toEqual(['later singly 2097152', ...ids.map((id) => `${id} of ${id < 64 ? 64 : 6} 16384`)]);
});

it('adds no read to a batch that has begun, and reads singly after one has failed', async () => {
  let meanwhile;
  const reads = new JournalReads({
    readJournal: singly,
    async readJournals([{ id }]) {
      if (id === 'b') return ['b in the next batch'];
      meanwhile = reads.read(range('b'));
      throw new Error('It took too long.');
    },
  });
  await expect(reads.read(range('a'))).rejects.toThrow('It took too long.');
  expect([await meanwhile, await reads.read(range('a'))]).toEqual(['b in the next batch', 'a singly 2097152']);
});
