import { fileURLToPath } from 'node:url';
import express from 'express';
import { createRaincheck } from 'raincheck';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const raincheck = createRaincheck({
  tasks: here('tasks.ts'),
  store: 'sqlite:.raincheck/import/store.db',
  files: '.raincheck/import/files',
  authenticate: 'tokens',
});
await raincheck.work();

/** A demo sign-in: every visitor is the same customer. Yours would look up the request's session. */
const tenantOf = (_request) => 'demo';

const app = express();
app.use('/jobs', raincheck.handler());
app.use(express.static(here('public')));
app.post('/token', async (request, response) => {
  response.json(await raincheck.token({ task: 'import', tenant: tenantOf(request), ttl: '1h' }));
});

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Open http://127.0.0.1:${server.address().port}`);
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => raincheck.close().then(() => server.close()));
