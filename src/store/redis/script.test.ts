import { expect, it } from 'vitest';
import record from './modules/record.lua';
import { script } from './script.js';

it('composes a script from only the modules that it uses, each after its own', () => {
  const { source } = script('reads', '-- Queue.admit\nreturn Sorted.due(Constants.EXPIRY_BATCH)');
  expect(source.match(/(?<=^local )[A-Z]\w+/gm)?.filter((name) => /[a-z]/.test(name))).toEqual(['Call', 'Sorted']);
  expect(source).not.toContain('Sorted.lowest');
  expect(source).toMatch(/Sorted\.due\(500\)$/);
});

it.each(['Qeue.admit()', 'Constants.MISSING'])('refuses %s before Redis sees it', (code) => {
  expect(() => script('reads', code)).toThrow(/Qeue|MISSING/);
});

it("lists an operation's rare fields in the same order wherever it names them", () => {
  const [, named, checked, packed] = /RARE = \{(.*?)\}.*?if not \((.*?)\).*?pack\(\{(.*?)\}/s.exec(record) ?? [];
  const fields = named.match(/\w+/g) ?? [];
  expect(packed.match(/(?<=op\.)\w+/g)).toEqual(fields);
  // A child's struct has room for these three, so they are checked apart.
  expect(checked.match(/(?<=op\.)\w+/g)).toEqual(fields.filter((field) => !/^(waitsFor|dueAt|flow)$/.test(field)));
});
