import { fileURLToPath } from 'node:url';
import express from 'express';
import { createRaincheck } from 'raincheck';
import { startStandInModel } from './stand-in-model.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const standIn = await startStandInModel();
process.env.STAND_IN_URL = standIn.url;

const raincheck = createRaincheck({
  tasks: here('tasks.ts'),
  store: 'sqlite:.raincheck/completions/store.db',
  files: '.raincheck/completions/files',
  authenticate: 'tokens',
});
await raincheck.work();

/** A demo sign-in: visitors say which of two customers they are. Yours would look up the request's session. */
const tenantOf = (request) => (request.query.as === 'demo-paid' ? 'demo-paid' : 'demo-free');

const app = express();
app.use('/jobs', raincheck.handler());
app.use(express.static(here('public')));
app.post('/token', async (request, response) => {
  response.json(await raincheck.token({ task: 'complete', tenant: tenantOf(request) }));
});

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Open http://127.0.0.1:${server.address().port} (the model is a local stand-in)`);
});

async function stop() {
  await raincheck.close();
  server.close();
  standIn.close();
}
process.once('SIGINT', stop).once('SIGTERM', stop);
