import { expect, test } from 'vitest';
import type { JournalPage, JournalRange, Store } from '../../store/store.js';
import { emptySurvey, surveyWithLines } from './outcomes.js';

/** Writes the results of children that ended in this order, of which every third failed. */
async function resultsOf(order: number[], result: string) {
  const error = { code: 'task_error', message: 'No.' };
  const outcomes = order.map((index) => ({
    group: 'g',
    index,
    id: `child-${index}`,
    ...(index % 3 === 0 ? { status: 'failed', error } : { status: 'succeeded', result }),
  }));
  const journal = [{}, ...outcomes].map((each, at) => ({ position: at + 1, at: 0, text: JSON.stringify(each) }));
  let reads = 0;
  const pageOf = ({ after, limit }: JournalRange): JournalPage => {
    const entries = journal.slice(after, after + limit);
    reads += entries.length;
    return { entries, more: after + limit < journal.length, now: 0 };
  };
  const store = {
    readJournal: async (range: JournalRange) => pageOf(range),
    readJournals: async (ranges: JournalRange[]) => ranges.map(pageOf),
  } as Store;
  const survey = emptySurvey(order.length);
  let text = '';
  for await (const chunk of surveyWithLines(store, 'batch', survey)) text += chunk;
  const lines = text.trimEnd().split('\n');
  const succeeded = survey.successes.reduce((sum, each) => sum + each, 0);
  return { indexes: lines.map((line) => JSON.parse(line).index), succeeded, rereads: reads - journal.length };
}

const INDEXES = Array.from({ length: 300 }, (_, index) => index);
const LONG = 'x'.repeat(50_000);

test('outcomes that are nearly in order are read once', async () => {
  const swapped = INDEXES.map((index) => index ^ 1);
  expect(await resultsOf(swapped, LONG)).toEqual({ indexes: INDEXES, succeeded: 200, rereads: 0 });
});

test('the lines after a straggler are read again, if they are too long to hold', async () => {
  const order = [...INDEXES.filter((index) => index !== 20), 20];
  expect(await resultsOf(order, 'short')).toEqual({ indexes: INDEXES, succeeded: 200, rereads: 0 });
  expect(await resultsOf(order, LONG)).toEqual({ indexes: INDEXES, succeeded: 200, rereads: 280 });
});
