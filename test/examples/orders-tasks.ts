/** The orders example, with each call to a stand-in logged, and some left unanswered so that a kill lands inside them. */
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { mail, payments } from '../../examples/orders/stand-ins.js';

export { order } from '../../examples/orders/tasks.js';

for (const service of [payments, mail]) {
  for (const [method, call] of Object.entries(service)) {
    service[method] = async (request, key) => {
      const receipt = await call(request, key);
      // A refund names only its charge, which an earlier line of the log has beside the customer.
      const lines = readFileSync(process.env.CALLS, 'utf8').split('\n');
      const email = request.email ?? request.to ?? lines.find((line) => line.endsWith(request.charge)).split(' ')[0];
      appendFileSync(process.env.CALLS, `${email} ${method} ${receipt.id}\n`);
      // The effect has happened, and its step is not stored: the worst moment for a crash.
      if (process.env.HANG && email.startsWith(`in-${method}`)) await sleep(3_600_000);
      return receipt;
    };
  }
}
