import { expect, test } from 'vitest';
import { settlementRow } from './rows.js';

test('a released attempt expires at a whole millisecond, which is all that a bigint takes', () => {
  const verdict = { kind: 'release', waitedMs: 1, expiresAt: 1000.5 } as const;
  expect(settlementRow({ id: 'a', fence: '1-a', verdict }, 1)).toMatchObject({ expires_at: 1001 });
});
