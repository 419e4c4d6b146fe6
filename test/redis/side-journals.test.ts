/** What side journals cost Redis: their memory, the keys that they leave, and the work of one script. */
import { describe, expect, it } from 'vitest';
import { span } from '../../src/store/conformance/builders.js';
import type { NewEntry, SideJournal } from '../../src/store/store.js';
import { hasRedis, keysLeft, site } from './site.js';

async function running(test) {
  const { start, open } = site(test);
  const server = await start();
  const handle = await open(server.url);
  await handle.submit('a');
  const [{ id, fence }] = await handle.claim();
  const append = async (journal: SideJournal, entries: NewEntry[]) =>
    (await handle.store.write({ append: [{ id, fence, journal, entries }] })).appended[0];
  return { ...handle, server, append, lease: { id, fence } };
}

const replacing = (name: string, text = '1') => ({ name, text, replaces: true });
const whole = (journal: SideJournal) => ({ id: 'a', journal, after: 0, limit: 10 ** 6, maxBytes: 2 ** 30 });

describe.skipIf(!hasRedis).concurrent('side journals on Redis', () => {
  it('stay the size of a ring of names, and leave no key behind', async (test) => {
    const { server, store, append, finish, lease } = await running(test);
    await append('output', [{ text: '1' }]);
    for (const line of span(1, 20)) await append('logs', [replacing(`${line % 3}`)]);
    expect(await server.call(['LLEN', '{raincheck}:logs:a'])).toBe(3);
    await finish([lease]);
    await store.act({ kind: 'remove' }, ['a']);
    expect(await keysLeft(server)).toEqual([]);
  });

  it('give whole pages that are too long for one script', async (test) => {
    const { store, append } = await running(test);
    const texts = span(1, 15_000).map(String);
    await append(
      'output',
      texts.map((text) => ({ text })),
    );
    const pages = await store.readJournals([whole('output'), { ...whole('output'), limit: 9000 }, whole('logs')]);
    expect(pages.map(({ entries, more }) => [entries.map(({ text }) => text).join(), more])).toEqual([
      [texts.join(), false],
      [texts.slice(0, 9000).join(), true],
      ['', false],
    ]);
  });

  it('do not grow at maxmemory', async (test) => {
    const { server, store, append } = await running(test);
    await server.call(['CONFIG', 'SET', 'maxmemory', '1']);
    expect(await append('output', [{ text: '1' }])).toEqual({ kind: 'unavailable' });
    expect((await store.readJournal(whole('output'))).entries).toEqual([]);
  });
});
