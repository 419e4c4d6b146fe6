import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { command, createRaincheck, http, task } from 'raincheck';

async function until(gate: string) {
  while (!existsSync(gate)) await sleep(10);
}

const PROGRAM = `
  const report = (message) => console.error('raincheck:', JSON.stringify(message));
  for (const each of [{ output: 'a' }, { output: null }, { output: null, progress: { done: 1 } }]) report(each);
  console.error('a remark');
  console.log(1);`;

const gated = task({
  name: 'gated',
  async run({ gate }, ctx) {
    ctx.emit('first');
    ctx.log('waiting');
    await until(gate);
    ctx.emit({ second: true });
    ctx.log('opened');
  },
});

export default [
  gated,
  task({
    name: 'story',
    async run({ gate }, ctx) {
      ctx.emit('title');
      await ctx.step('one', () => ctx.emit('one'));
      await ctx.step('two', async () => {
        ctx.emit(`two, attempt ${ctx.attempt}`);
        if (ctx.attempt === 1) await until(gate);
      });
      ctx.emit('end');
    },
  }),
  task({
    name: 'counts',
    async run({ count, length = 0 }, ctx) {
      for (let n = 0; n < count; n++) ctx.emit({ n, padding: 'x'.repeat(length) });
    },
  }),
  task({
    name: 'transacts',
    run({ inside }, ctx) {
      ctx.emit('before');
      ctx.log('before');
      return ctx.transaction(() => inside && ctx.emit('inside'));
    },
  }),
  task({
    name: 'relays',
    async run(input, ctx) {
      const raincheck = createRaincheck({ tasks: [gated] });
      const { id } = await raincheck.submit(gated, input);
      for await (const event of raincheck.output(id)) ctx.emit(event);
      return (await raincheck.logs(id)).logs.map(({ message }) => message);
    },
  }),
  task({
    name: 'exits',
    retries: 0,
    run(_, ctx) {
      for (let line = 1; line <= 5000; line++) ctx.log(`line ${line}`);
      process.exit(1);
    },
  }),
  task({
    name: 'blocks',
    retries: 0,
    timeout: '1s',
    run(_, ctx) {
      for (let line = 1; line <= 3; line++) ctx.log(`line ${line}`);
      for (;;);
    },
  }),
  task({ name: 'program', run: command(process.execPath, ['-e', PROGRAM]) }),
  task({ name: 'service', run: http(process.env.SERVICE_URL ?? 'http://127.0.0.1:1') }),
];
