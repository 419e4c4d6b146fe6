import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { ROOT, tempFolder } from '../rig/process.js';

const ADMIN_KEY = 'admin-key-for-the-orders-test';
const CUSTOMER_KEY = 'customer-key-for-the-orders-test';

/** Each order is named for where the kill finds it. Only a call that was cut short is made twice. */
const ORDERS = {
  'in-charge': { outcome: 'approved', calls: ['charge', 'charge', 'send'] },
  'waiting-then-approved': { outcome: 'approved', calls: ['charge', 'send'] },
  'waiting-then-refused': { outcome: 'refused', calls: ['charge', 'refund'] },
  // Its timeout runs freely, so the second kill may land in its refund, and its calls are not fixed.
  'waiting-then-timed-out': { outcome: 'timed_out' },
  'just-approved': { outcome: 'approved', calls: ['charge', 'send'] },
  'in-refund': { outcome: 'refused', calls: ['charge', 'refund', 'refund'] },
  asleep: { outcome: 'approved', calls: ['charge', 'send'] },
};

test('an order is charged once, and refunded or surveyed once, wherever a kill finds it', async () => {
  const folder = tempFolder();
  const [records, log] = [join(folder, 'records'), join(folder, 'calls')];
  writeFileSync(log, '');
  const shared = { ORDERS_RECORDS: records, CALLS: log, RAINCHECK_NAMESPACE: 'orders' };
  const start = async (env) => {
    const tasks = join(ROOT, 'test/examples/orders-tasks.ts');
    return (
      await deployment({ tasks, store: `sqlite:${join(folder, 'store.db')}`, env: { ...shared, ...env } })
    ).serve();
  };
  const ids = {};
  const place = async (name) => {
    ids[name] = await server.submit('order', { email: `${name}@example.com`, cents: 4200 });
  };
  const answer = async (name, ok) =>
    expect((await server.post(`/v1/operations/${ids[name]}/signals/approval`, { ok })).status).toBe(200);
  const waitsFor = (name, what) => expect.poll(async () => (await server.operation(ids[name])).waitsFor).toBe(what);
  const callsOf = (name) =>
    readFileSync(log, 'utf8')
      .split('\n')
      .map((line) => line.split(' '))
      .filter(([email]) => email === `${name}@example.com`)
      .map(([, method]) => method);

  // A deadline is fixed when its wait begins, so this order keeps its short one under the later servers.
  let server = await start({ ORDERS_APPROVAL_TIMEOUT: '5s' });
  await place('waiting-then-timed-out');
  await waitsFor('waiting-then-timed-out', 'signal');
  await server.stop('SIGKILL');

  server = await start({ ORDERS_SURVEY_DELAY: '5s', HANG: '1' });
  const waiting = ['waiting-then-approved', 'waiting-then-refused', 'just-approved', 'in-refund', 'asleep'];
  await Promise.all(['in-charge', ...waiting].map(place));
  for (const name of waiting) await waitsFor(name, 'signal');
  await answer('in-refund', false);
  await expect.poll(() => [callsOf('in-charge'), callsOf('in-refund')]).toEqual([['charge'], ['charge', 'refund']]);
  await answer('asleep', true);
  await waitsFor('asleep', 'sleep');
  await answer('just-approved', true);
  await server.stop('SIGKILL');
  expect(callsOf('asleep')).toEqual(['charge']);

  server = await start({ ORDERS_SURVEY_DELAY: '100ms' });
  await answer('in-charge', true);
  await answer('waiting-then-approved', true);
  await answer('waiting-then-refused', false);
  for (const id of Object.values(ids)) await server.ended(id);

  const effects = readdirSync(records)
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(records, name), 'utf8')));
  for (const [name, { outcome, calls }] of Object.entries(ORDERS)) {
    const email = `${name}@example.com`;
    const { body } = await server.result(ids[name]);
    expect({
      name,
      outcome: body.outcome,
      charges: effects.filter((effect) => effect.email === email),
      refunds: effects.filter((effect) => effect.charge === body.charge),
      surveys: effects.filter((effect) => effect.to === email).length,
    }).toEqual({
      name,
      outcome,
      charges: [{ id: body.charge, email, cents: 4200 }],
      refunds: outcome === 'approved' ? [] : [{ id: body.refund, charge: body.charge }],
      surveys: outcome === 'approved' ? 1 : 0,
    });
    if (calls) expect(callsOf(name), name).toEqual(calls);
  }
});

test('a customer cannot approve their own order, nor have it forget an approval', async () => {
  const env = { RAINCHECK_KEYS: `ada:${CUSTOMER_KEY}`, RAINCHECK_ADMIN_KEY: ADMIN_KEY };
  const server = await (await deployment({ tasks: join(ROOT, 'examples/orders/tasks.ts'), env })).serve();
  const [customer, admin] = [server.as(CUSTOMER_KEY), server.as(ADMIN_KEY)];
  const id = await customer.submit('order', { email: 'ada@example.com', cents: 4200 });

  const approval = `/v1/operations/${id}/signals/approval`;
  expect((await customer.post(approval, { ok: true })).status).toBe(403);
  expect((await admin.post(approval, { ok: false })).status).toBe(200);
  expect((await customer.result(id)).body.outcome).toBe('refused');

  const approved = await customer.submit('order', { email: 'ada@example.com', cents: 4200 });
  await admin.post(`/v1/operations/${approved}/signals/approval`, { ok: true });
  await customer.post(`/v1/operations/${approved}/cancel`);
  expect((await customer.post(`/v1/operations/${approved}/retry`, { fresh: true })).status).toBe(403);
  expect((await admin.post(`/v1/operations/${approved}/retry`, { fresh: true })).body.status).toBe('queued');
});
