// `npm start`: serves the examples, runs one sample report through the API, and says what to try next.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { pretty } from '../dist/telemetry/pretty.js';

const SAMPLE = JSON.stringify({ log: 'sample.log', funnel: ['/', '/pricing', '/signup', '/welcome'] });

/** Starts the server, passes its log on, and resolves to its URL. This process ends when the server does. */
function startServer() {
  const args = ['dist/cli/main.js', 'serve', 'examples/tasks.ts', ...process.argv.slice(2)];
  const server = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  server.on('close', (code) => process.exit(code ?? 1));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill(signal));
  return new Promise((resolve) => {
    createInterface({ input: server.stdout }).on('line', (line) => {
      const forPeople = process.stdout.isTTY && line.startsWith('{"level"');
      process.stdout.write(forPeople ? pretty(line, process.stdout.hasColors()) : `${line}\n`);
      const url = /listening on (http:\/\/[^\s"]+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
  });
}

async function call(url, options) {
  const response = await fetch(url, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return { response, body };
}

async function runSample(url) {
  const submit = { method: 'POST', headers: { 'content-type': 'application/json' }, body: SAMPLE };
  const { headers } = (await call(`${url}/v1/tasks/site-report`, submit)).response;
  const resultUrl = headers.get('location');
  for (;;) {
    const { response, body } = await call(resultUrl, { headers: { prefer: 'wait=60' } });
    if (response.status === 200) return { report: body, resultUrl, statusUrl: headers.get('operation-location') };
  }
}

function describe(url, { report, resultUrl, statusUrl }) {
  const figure = (number) => number.toLocaleString('en');
  const submit = `curl -i ${url}/v1/tasks/site-report -H 'Content-Type: application/json'`;
  const post = (task, input, ...headers) => {
    const flags = ['Content-Type: application/json', ...headers].map((header) => `-H '${header}'`).join(' ');
    return `curl ${url}/v1/tasks/${task} ${flags} -d '${JSON.stringify(input)}'`;
  };
  const numbered = (sequence) => ['Raincheck-Sender: till-1', `Raincheck-Sequence: ${sequence}`, 'Prefer: wait=30'];
  return `
A worker has just made this report from examples/site-report/logs/sample.log:

  requests       ${figure(report.requests)}
  visitors       ${figure(report.visitors)}
  bytes          ${figure(report.bytes)}
  skipped lines  ${figure(report.skippedLines)}
  funnel         ${report.funnel.map(({ step, visitors }) => `${step} ${figure(visitors)}`).join('  →  ')}
  workbook       ${new URL(report.xlsx.url, resultUrl)}
  PDF            ${new URL(report.pdf.url, resultUrl)}

Try it from another terminal:

  # Submit, and get an id at once
  ${submit} -d '${SAMPLE}'

  # Ask for an operation's status, then its result
  curl ${statusUrl}
  curl ${resultUrl}

  # Or submit and wait, in one call
  ${submit} -H 'Prefer: wait=30' -d '{"log":"sample.log"}'

  # examples/bank: repeat either as often as you like, and the money moves once
  ${post('deposit', { account: 'ada', cents: 5000 }, ...numbered(1))}
  ${post('debit', { account: 'ada', cents: 1200 }, ...numbered(2))}

  # examples/chat: messages are moderated side by side, and read in the order written
  ${post('message', { room: 'lobby', author: 'ada', text: 'Hello, darn it' })}
  curl '${url}/v1/streams/chat/lobby?after=0' -H 'Prefer: wait=30'

  # examples/orders: it is charged, and then waits for an approval, as its README shows
  ${post('order', { email: 'ada@example.com', cents: 4200 })}

The server is still running. Ctrl-C stops it.
`;
}

const url = await startServer();
try {
  console.log(describe(url, await runSample(url)));
} catch (error) {
  console.error(`The server is running, but the sample report failed. ${error.message}`);
}
