import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SetupError } from '../protocol/errors.js';
import { policyOf, retentionOf } from './policy-of.js';
import { task } from './task.js';

const seeded = { seed: 20_260_105 };
const declare = (options) => task({ name: 'report', run() {}, ...options });
const OPTIONS =
  'identity guarantee retries backoff timeout startWithin keepAfterFetch keepFailedFor maxRunning rateLimit'.split(' ');

test('the defaults', () => {
  const { options } = declare({});
  expect(policyOf(options)).toEqual({ guarantee: 'at-least-once', retries: 3, backoffMs: 1000, timeoutMs: 3_600_000 });
  expect(retentionOf(options)).toEqual({ keepForMs: 7 * 24 * 3_600_000 });
});

test.each([
  [{ attempts: 3 }, 'Task "report": there is no option "attempts". Did you mean "retries"?'],
  [{ keepfor: '1d' }, 'Did you mean "keepFor"?'],
  [{ colour: 'red' }, 'Choose from: name, run,'],
  [{ rateLimit: { max: 1, pre: '1s' } }, 'no option "rateLimit.pre". Did you mean "per"?'],
  [{ guarantee: 'exactly_once' }, 'Did you mean "exactly-once"?'],
  [{ run: undefined }, 'run is missing'],
  [{ name: 'two words' }, 'name must be'],
  [{ timeout: '30' }, 'timeout must be a duration with a unit'],
  [{ timeout: 0 }, 'more than zero'],
  [{ retries: -1 }, 'retries must be a whole number'],
  [{ input: { type: 'object' } }, 'input must be a Standard Schema'],
])('%j is refused', (options, message) => {
  expect(() => declare(options)).toThrow(message);
});

test('an option with a letter missing names the one that was meant', () => {
  const property = fc.property(fc.constantFrom(...OPTIONS), fc.nat(), (name, at) => {
    const typed = [...name].toSpliced(at % name.length, 1).join('');
    expect(() => declare({ [typed]: 1 })).toThrow(`Did you mean "${name}"?`);
  });
  fc.assert(property, seeded);
});

test('any value for any option gives a usable policy or a SetupError', () => {
  const values = fc.anything({ withBigInt: true, withNullPrototype: true, withObjectString: true });
  const property = fc.property(fc.constantFrom(...OPTIONS), values, (name, value) => {
    let outcome: unknown;
    try {
      const { retries, backoffMs, timeoutMs } = policyOf(declare({ [name]: value }).options);
      outcome = [retries, backoffMs, timeoutMs].every(Number.isInteger);
    } catch (error) {
      outcome = error instanceof SetupError || error;
    }
    expect(outcome).toBe(true);
  });
  fc.assert(property, { ...seeded, numRuns: 1000 });
});
