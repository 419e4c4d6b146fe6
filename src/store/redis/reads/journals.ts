/** Reads journals. A page that has entries is final, so it is shown only once replicas have it. */
import type { Entry, JournalPage, JournalQuery, JournalRange } from '../../store.js';
import { script } from '../script.js';
import type { ScriptRunner } from '../script-runner.js';
import readJournalLua from './read-journal.lua';
import readSideNamesLua from './read-side-names.lua';
import readSideRangesLua from './read-side-ranges.lua';

const READ_MAIN = script('reads', readJournalLua);
const READ_SIDE_NAMES = script('reads', readSideNamesLua);
const READ_SIDE_RANGES = script('reads', readSideRangesLua);

interface MainPage extends Omit<JournalPage, 'entries'> {
  /** Each has a number for each entry, with spaces between. */
  positions: string;
  times: string;
  /** The number of the first entry's attachment, if there is an entry. The others follow it. */
  firstText?: number;
}

interface NamedElements {
  found: [position: number, attachment: number][];
  now: number;
}

/** See `read-side-ranges.lua`. */
interface SidePages {
  pages: number[];
  elements: number;
  rest?: { index: number; range: JournalRange };
  now: number;
}

export async function readJournal(runner: ScriptRunner, query: JournalQuery): Promise<JournalPage> {
  if (!query.journal) return (await readMains(runner, [query]))[0] as JournalPage;
  if (query.names) return readSideNames(runner, { ...query, names: [...new Set(query.names)] });
  return (await readSideRanges(runner, [query]))[0] as JournalPage;
}

export async function readJournals(runner: ScriptRunner, ranges: JournalRange[]): Promise<JournalPage[]> {
  const ofSides = ranges.filter(({ journal }) => journal);
  const ofMains = ranges.filter(({ journal }) => !journal);
  const [sides, mains] = await Promise.all([readSideRanges(runner, ofSides), readMains(runner, ofMains)]);
  let [side, main] = [0, 0];
  return ranges.map(({ journal }) => (journal ? sides[side++] : mains[main++]) as JournalPage);
}

/** One script reads them all, unless the pages are very long. */
async function readMains(runner: ScriptRunner, queries: JournalQuery[]): Promise<JournalPage[]> {
  const pages: JournalPage[] = [];
  const hasEntries = (read: MainPage[]): boolean => read.some(({ positions }) => positions !== '');
  while (pages.length < queries.length) {
    const { answer, textOf } = await runner.read(READ_MAIN, { queries: queries.slice(pages.length) }, hasEntries);
    for (const page of answer) pages.push(fromMainPage(page, textOf));
  }
  return pages;
}

function fromMainPage(page: MainPage, textOf: (attachment: number) => string): JournalPage {
  const { positions, firstText, more, now } = page;
  if (firstText === undefined) return { entries: [], more, now };
  const times = page.times.split(' ');
  const entries = positions.split(' ').map((position, index) => ({
    position: Number(position),
    at: Number(times[index]),
    text: textOf(firstText + index),
  }));
  return { entries, more, now };
}

async function readSideNames(runner: ScriptRunner, query: JournalQuery): Promise<JournalPage> {
  const { answer, textOf } = await runner.read<NamedElements>(READ_SIDE_NAMES, query, ({ found }) => found.length > 0);
  const entries = answer.found.map(([position, attachment]) => toEntry(position, textOf(attachment)));
  return { entries: entries.sort((a, b) => a.position - b.position), more: false, now: answer.now };
}

/** One script reads them all, unless the pages are very long. */
async function readSideRanges(runner: ScriptRunner, ranges: JournalRange[]): Promise<JournalPage[]> {
  const pages = ranges.map((): JournalPage => ({ entries: [], more: false, now: 0 }));
  for (let unread = ranges.map(toFiniteRange); unread.length > 0; ) {
    const reply = await runner.read<SidePages>(READ_SIDE_RANGES, { ranges: unread }, ({ pages }) => pages.length > 0);
    const { elements, rest } = reply.answer;
    fillPages(pages.slice(-unread.length), reply.answer, reply.textOf(elements).split('\0'));
    unread = rest ? [rest.range, ...unread.slice(rest.index + 1)] : [];
  }
  return pages;
}

/** JSON has no infinity, and Lua writes only 14 digits of a number. */
function toFiniteRange({ id, journal, after, limit, maxBytes }: JournalRange): JournalRange {
  return { id, journal, after, limit: Math.min(limit, 2 ** 40), maxBytes: Math.min(maxBytes, 2 ** 40) };
}

function fillPages(pages: JournalPage[], answer: SidePages, elements: string[]): void {
  for (const page of pages) page.now = answer.now;
  for (let at = 0, taken = 0; at < answer.pages.length; at += 4) {
    const [index, first, count, more] = answer.pages.slice(at, at + 4) as [number, number, number, number];
    const page = pages[index] as JournalPage;
    page.more = more === 1;
    for (let position = first; position < first + count; position++) {
      const element = elements[taken++];
      if (element) page.entries.push(toEntry(position, element));
    }
  }
}

function toEntry(position: number, element: string): Entry {
  const colon = element.indexOf(':');
  return { position, at: Number(element.slice(0, colon)), text: element.slice(colon + 1) };
}
