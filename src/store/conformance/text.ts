import { expect } from 'vitest';
import { entries, fail, numbered, ordered, submission, succeed, suspend } from './builders.js';
import type { It } from './rig.js';

/** JSON texts that parsing, normalising, case folding, pattern matching or careless quoting would change or confuse. */
const ODD = [
  String.raw`"a\u0000b"`,
  String.raw`"a\u0000c"`,
  String.raw`"\ud800"`,
  String.raw`"\udfff"`,
  '"🌧️ 雨"',
  '"\u00e9"',
  '"e\u0301"',
  String.raw`"\u00e9"`,
  '"\ufeff\u2028"',
  String.raw`"it's \"quoted\" \\ \/ $1 ?"`,
  '"%_*{a}:b"',
  '"a"',
  '"A"',
  '""',
  '123456789012345678901234567890',
  '1.0',
  '1',
  '-0',
  '1e400',
  'null',
  '[]',
  '{}',
  '{"b":1,"a":2,"b":3}',
  '{ "a" :\n\t1 }',
];

export function text(it: It): void {
  it('gives back inputs, policies, progress, results and files byte for byte', async (rig) => {
    for (const [at, odd] of ODD.entries()) {
      const id = `a${at}`;
      await rig.submit(ordered(id, {}, { input: odd, terms: { policy: odd } }));
      expect(await rig.claim()).toMatchObject([{ input: odd, policy: odd }]);
      await rig.renew(id, { progress: odd });
      expect(await rig.get(id)).toMatchObject({ progress: odd });
      await rig.settle(id, succeed(odd, odd));
      expect(await rig.get(id)).toMatchObject({ input: odd, policy: odd, result: odd, files: odd });
    }
    expect((await rig.page()).entries.map(({ result }) => result)).toEqual(ODD);
  });

  it('gives back errors byte for byte, and tells codes apart', async ({ run, get, store, listed, page }) => {
    for (const [at, odd] of ODD.entries()) await run(ordered(`a${at}`), fail({ code: odd, error: odd }));
    for (const [at, odd] of ODD.entries()) {
      expect(await get(`a${at}`)).toMatchObject({ error: odd });
      // An attempt's error of `null` stands for none.
      expect((await store.attempts(`a${at}`)).map(({ error }) => error ?? 'null')).toEqual([odd]);
      expect(await listed({ code: odd })).toEqual([`a${at}`]);
    }
    expect((await page()).entries.map(({ error }) => error)).toEqual(ODD);
  });

  it('gives back entries byte for byte, and tells their names apart', async (rig) => {
    const names = [...ODD, `${'é'.repeat(799)}ab`, `${'é'.repeat(799)}ac`];
    const named = names.map((name) => ({ name, text: name }));
    await rig.begin('a');
    expect(await rig.send({ ...rig.lease('a'), entries: named })).toBe('written');
    expect(await rig.send({ id: 'a', entries: entries(...ODD) })).toBe('written');
    expect(await rig.texts('a')).toEqual([...names, ...ODD]);
    for (const name of names)
      expect((await rig.store.readJournal({ id: 'a', names: [name] })).entries).toMatchObject([{ text: name }]);
    const { appended } = await rig.store.write({ append: named.map((entry) => ({ id: 'a', entries: [entry] })) });
    expect(appended).toEqual(names.map(() => ({ kind: 'taken' })));
  });

  it("gives back a child's input and lineage, and a suspension's progress, byte for byte", async (rig) => {
    await rig.begin('p');
    for (const [at, odd] of ODD.entries()) {
      const id = `a${at}`;
      await rig.append('p', odd, { children: { submissions: [submission({ id, input: odd })], lineage: odd } });
      expect(await rig.claim()).toMatchObject([{ input: odd, lineage: odd }]);
      await rig.settle(id, suspend({ progress: odd }));
      expect(await rig.get(id)).toMatchObject({ progress: odd });
    }
  });

  it("copies a child's result or error into its outcome byte for byte", async (rig) => {
    const endings = ODD.flatMap((odd, at) => [
      { id: `good${at}`, odd, verdict: succeed(odd), field: 'result' },
      { id: `bad${at}`, odd, verdict: fail({ code: odd, error: odd }), field: 'error' },
    ]);
    await rig.begin('p');
    await rig.spawn(
      'p',
      endings.map(({ id }) => id),
    );
    await rig.start();
    await rig.store.write({ settle: endings.map(({ id, verdict }) => ({ ...rig.lease(id), verdict })) });
    const texts = await rig.texts('p');
    for (const { id, odd, field } of endings) {
      const text = texts.find((each) => JSON.parse(each).id === id) ?? '{}';
      expect(text).toContain(odd);
      expect(JSON.parse(text)[field]).toEqual(JSON.parse(odd));
    }
  });

  const names = {
    keys: (id: string, key: string) => ({ id, key, fingerprint: 'same' }),
    senders: (id: string, name: string) => numbered(1, { id, sender: { name, number: 1, gapTimeoutMs: 1 } }),
  };

  for (const [kind, draft] of Object.entries(names)) {
    it(`tells odd ${kind} apart, and knows them again`, async ({ submit }) => {
      expect(await submit(...ODD.map((odd, at) => draft(`a${at}`, odd)))).toEqual(ODD.map((_, at) => `created a${at}`));
      expect(await submit(...ODD.map((odd, at) => draft(`b${at}`, odd)))).toEqual(
        ODD.map((_, at) => `existing a${at}`),
      );
    });
  }

  it('tells odd streams apart', async ({ submit, drain, shown }) => {
    await submit(...ODD.map((stream, at) => ordered(`a${at}`, { stream })));
    await drain();
    for (const [at, stream] of ODD.entries()) expect(await shown({ stream })).toEqual([`1 a${at} succeeded`]);
  });

  it('does not run a tenant and a task together', async ({ submit }) => {
    const pairs = ['', ':', '/', '.', ' ', '|'].flatMap((joint) => [
      { tenant: `a${joint}b`, task: 'c' },
      { tenant: 'a', task: `b${joint}c` },
    ]);
    const drafts = pairs.map((pair, at) => ({ id: `a${at}`, key: '"k"', fingerprint: 'same', maxQueued: 1, ...pair }));
    expect(await submit(...drafts)).toEqual(drafts.map(({ id }) => `created ${id}`));
  });

  it('carries several megabytes', async ({ submit, claim, settle, get, page }) => {
    const input = JSON.stringify('in 🌧\0'.repeat(400_000));
    const result = JSON.stringify('out é\ud800'.repeat(400_000));
    await submit(ordered('a', {}, { input }));
    const [claimed] = await claim();
    await settle('a', succeed(result));
    const found = await get('a');
    const [entry] = (await page({ maxBytes: 1000 })).entries;
    // Compared here, so that a failure does not print megabytes.
    const same = [claimed.input === input, found?.input === input, found?.result === result, entry.result === result];
    expect(same).toEqual([true, true, true, true]);
  });

  it('carries megabytes in a journal', async (rig) => {
    const large = JSON.stringify('in 🌧\0'.repeat(150_000));
    await rig.begin('p');
    await rig.append('p', large);
    await rig.spawn('p', ['a']);
    await rig.start();
    await rig.settle('a', succeed(large));
    const [step, , outcome] = await rig.texts('p');
    expect([step === large, outcome?.includes(large)]).toEqual([true, true]);
  });
}
