import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createTestRaincheck } from 'raincheck/testing';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { mail, payments } from './stand-ins.js';
import { order } from './tasks.js';

const ORDER = { email: 'ada@example.com', cents: 4200 };

describe.each([false, true])('with crashAfterEachStep: %s', (crashAfterEachStep) => {
  let raincheck;
  let folder;
  const recorded = (kind) =>
    readdirSync(folder)
      .filter((name) => name.startsWith(kind))
      .map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
  /** The stand-ins would hide a repeated call, so the calls are counted too. */
  const calls = () => [payments.charge, payments.refund, mail.send].map((call) => vi.mocked(call).mock.calls.length);

  beforeEach(async () => {
    folder = mkdtempSync(join(tmpdir(), 'orders-'));
    vi.stubEnv('ORDERS_RECORDS', folder);
    vi.spyOn(payments, 'charge');
    vi.spyOn(payments, 'refund');
    vi.spyOn(mail, 'send');
    raincheck = await createTestRaincheck({ tasks: [order], crashAfterEachStep });
  });

  afterEach(async () => {
    await raincheck.close();
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });

  it('charges, waits for the approval, and sends a survey two days after it', async () => {
    const { id } = await raincheck.submit(order, ORDER);
    await raincheck.advance('1d');
    expect(await raincheck.get(id)).toMatchObject({ status: 'running', waitsFor: 'signal' });
    expect(recorded('charge')).toMatchObject([ORDER]);

    await raincheck.signal(id, 'approval', { ok: true });
    await raincheck.advance('47h');
    expect(recorded('mail')).toEqual([]);
    await raincheck.advance('1h');

    expect(await raincheck.result(id)).toEqual({ outcome: 'approved', charge: recorded('charge')[0].id });
    expect(recorded('mail')).toMatchObject([{ to: ORDER.email }]);
    expect(calls()).toEqual([1, 0, 1]);
    const steps = await raincheck.steps(id);
    expect(steps.map(({ name }) => name)).toEqual(['charge', 'approval', 'before survey', 'survey']);
  });

  it.each([{ ok: false }, { ok: 'false' }, null])('refunds when the answer is %j', async (answer) => {
    const { id } = await raincheck.submit(order, ORDER);
    await raincheck.signal(id, 'approval', answer);
    await raincheck.finish(id);

    const [refund] = recorded('refund');
    expect(await raincheck.result(id)).toEqual({ outcome: 'refused', charge: refund.charge, refund: refund.id });
    expect(recorded('charge')).toMatchObject([{ id: refund.charge }]);
    expect(calls()).toEqual([1, 1, 0]);
  });

  it('refunds after three days with no answer, and then takes none', async () => {
    const { id } = await raincheck.submit(order, ORDER);
    await raincheck.advance('71h');
    expect(recorded('refund')).toEqual([]);
    await raincheck.advance('1h');

    expect(await raincheck.result(id)).toMatchObject({ outcome: 'timed_out' });
    expect(calls()).toEqual([1, 1, 0]);
    await expect(raincheck.signal(id, 'approval', { ok: true })).rejects.toMatchObject({ code: 'conflict' });
  });

  it('tries a refund again without charging again', async () => {
    vi.mocked(payments.refund).mockRejectedValueOnce(new Error('The provider is down.'));
    expect(await raincheck.run(order, ORDER)).toMatchObject({ outcome: 'timed_out' });
    expect(calls()).toEqual([1, 2, 0]);
  });
});
