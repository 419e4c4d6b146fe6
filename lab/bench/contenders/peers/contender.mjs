import { fileURLToPath } from 'node:url';

const PROCESS = fileURLToPath(new URL('process.mjs', import.meta.url));

/** Another queue, driven through `queues/{name}.mjs`. `store(sandbox)` starts its store, and resolves to its address. */
export function peer({ name, measures, describe, store }) {
  return {
    name,
    peer: true,
    measures,
    describe,
    async open(sandbox, { connections }) {
      const settings = { name, address: await store(sandbox), concurrency: connections };
      const start = (role, ready, more) =>
        sandbox.start(process.execPath, [PROCESS, role, JSON.stringify({ ...settings, ...more })], ready);
      return {
        async serve({ working }) {
          const port = Number((await start('serve', /listening on (\d+)\n/, { working }))[1]);
          if (working) await start('work', /working/);
          return port;
        },
        async fill(count) {
          await start('fill', /filled/, { count });
          return { length: count };
        },
        drain: async ({ length }) => Number((await start('drain', /drained in ([\d.]+) ms/, { count: length }))[1]),
      };
    },
  };
}
