// The tasks of old-processes.ts and migration.ts. Both builds load them, and each handler does what its build can.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as raincheck from 'raincheck';

const { task, RetryLater } = raincheck;
const inFolder = (name) => join(process.env.UPGRADE_FOLDER, name);

/** Like most schemas, it drops unknown fields. So an input that is misread gives a wrong result, and no error. */
const validate = ({ size = 10, id = Math.random() }) => ({ value: { size, id } });

export const tasks = [
  { name: 'probe', run: () => 'done' },
  { name: 'sized', input: { '~standard': { version: 1, vendor: 'lab', validate } }, run: ({ size }) => ({ size }) },
  { name: 'fetched', keepAfterFetch: 1, run: () => 'done' },
  { name: 'tick', schedule: { cron: '* * * * * *' }, run: () => 'done' },
  {
    name: 'busy',
    async run() {
      while (!existsSync(inFolder('free'))) await sleep(20);
    },
  },
  {
    name: 'chatty',
    run(_, ctx) {
      ctx.log('Began.');
      // The built-in tasks for webhooks and upstreams throw this by themselves.
      if (RetryLater && ctx.attempt === 1) throw new RetryLater(100);
      return { attempt: ctx.attempt };
    },
  },
  {
    name: 'order',
    async run(_, ctx) {
      const charge = () => {
        appendFileSync(inFolder('charges'), 'charged\n');
        return ctx.file('receipt.txt', 'paid');
      };
      if (!ctx.step) return charge();
      const receipt = await ctx.step('charge', charge);
      await ctx.waitFor('approval');
      return { receipt: await text(await ctx.open(receipt)) };
    },
  },
].map((options) => task(options));
