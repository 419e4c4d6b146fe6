/** A stand-in for a model. It understands nothing: it repeats the prompt, adds random words, and fails on purpose. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const WORDS = 'rain cloud later ticket queue umbrella patient drizzle promise soon puddle shelter'.split(' ');
/** What it does with each call, in turn. */
const TURNS = ['answer', 'refuse', 'break off', 'answer', 'answer', 'answer'];

export async function startStandInModel({ turns = TURNS, pause = () => sleep(40) } = {}) {
  let calls = 0;
  async function respond(request, response) {
    const turn = turns[calls++ % turns.length];
    const prompt = await text(request);
    if (turn === 'refuse') return response.writeHead(429, { 'retry-after': '2' }).end();

    response.writeHead(200, { 'content-type': 'text/plain; charset=utf-8' });
    response.write(`Stand-in answer to “${prompt}”:`);
    for (let count = 0; count < 24; count++) {
      await pause();
      if (turn === 'break off' && count === 12) return response.destroy();
      response.write(` ${WORDS[Math.floor(Math.random() * WORDS.length)]}`);
    }
    response.end('.');
  }

  const server = createServer((request, response) => respond(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
