import { setTimeout as sleep } from 'node:timers/promises';
import { childrenOf, MB, peakMemoryMb } from '../../rig.mjs';
import { within } from '../../within.mjs';
import { checkPeakMemory, serve, WAIT } from '../server.mjs';

const SLOWEST_MS = 200;
const GATEWAY_MB = 500;
const CHECKER_MB = 900;
const GOOD_ROW = '{"a":"x","b":1,"c":true}';

const rowsOf = (row, megabytes) => Array(Math.floor((megabytes * MB) / (row.length + 1))).fill(row);
const inputOf = (...parts) => `{"rows":[${parts.flat()}]}`;

/** Runs `load`, while another caller makes a small request every 10 ms. */
async function besideAnother(request, load) {
  let isOver = false;
  let slowestMs = 0;
  const other = (async () => {
    for (; !isOver; await sleep(10)) {
      const sentAt = performance.now();
      await request();
      slowestMs = Math.max(slowestMs, performance.now() - sentAt);
    }
  })();
  const startedAt = performance.now();
  const answers = await load();
  const seconds = (performance.now() - startedAt) / 1000;
  isOver = true;
  await other;
  return { answers, seconds, slowestMs };
}

export async function largeInputs(sandbox, check) {
  const server = await serve(sandbox, '--workers', '0', '--poll-limit', '0');
  const [small, largest] = [3, 9.9].map((megabytes) => inputOf(rowsOf('{}', megabytes)));
  const xmlRows = rowsOf('<value><struct/></value>', 9.9).join('');
  const xmlInput = `<struct><member><name>rows</name><value><array><data>${xmlRows}</data></array></value></member></struct>`;
  const xmlParams = ['zod', xmlInput].map((value) => `<param><value>${value}</value></param>`).join('');
  const xml = `<methodCall><methodName>operations.submit</methodName><params>${xmlParams}</params></methodCall>`;
  const rpc = `{"jsonrpc":"2.0","id":1,"method":"operations.submit","params":["zod",${largest}]}`;
  const submit = () => server.trySubmit('unserved');
  const id = await server.submit('unserved');
  // When the large input is valid, the other caller reads, since its submit would wait for the store's large write.
  const read = () => server.get(`/v1/operations/${id}`);
  const cases = [
    ['3 MB of empty rows', '/v1/tasks/zod', small, 1, /rows\[0\]\.a/],
    ['4 of those at once', '/v1/tasks/zod', small, 4, /rows\[0\]\.a/],
    ['100 submits of 200 empty rows at once', '/v1/tasks/zod', inputOf(Array(200).fill('{}')), 100, /rows\[0\]\.a/],
    ['10 MB of empty rows', '/v1/tasks/zod', largest, 1, /rows\[0\]\.a/],
    ['the same to valibot', '/v1/tasks/valibot', largest, 1, /rows\[0\]\.a/],
    ['the same over JSON-RPC', '/v1/rpc', rpc, 1, /rows\[0\]\.a/],
    ['the same over XML-RPC', '/RPC2', xml, 1, /rows\[0\]\.a/],
    [
      '3 MB of them after 6 MB of good ones',
      '/v1/tasks/zod',
      inputOf(rowsOf(GOOD_ROW, 6), rowsOf('{}', 3)),
      1,
      /rows\[251658\]\.a/,
    ],
    ['10 MB of good ones', '/v1/tasks/zod', inputOf(rowsOf(GOOD_ROW, 9.9)), 1, /"queued"/, read],
  ];
  for (const [name, path, text, count, expected, other = submit] of cases) {
    const body = Buffer.from(text);
    const send = () => server.send(path, body, path.startsWith('/v1/tasks') ? { 'idempotency-key': name } : {});
    const { answers, seconds, slowestMs } = await besideAnother(other, () =>
      Promise.all(Array.from({ length: count }, send)),
    );
    const checkerMb = Math.max(...childrenOf(server.pid).map(peakMemoryMb));
    check(
      `${name}: answered in ${seconds.toFixed(1)} s, another caller within ${slowestMs.toFixed(0)} ms, a checker's peak so far ${checkerMb.toFixed(0)} MB`,
      answers.every((answer) => expected.test(answer.text)) && slowestMs < SLOWEST_MS && checkerMb < CHECKER_MB,
    );
  }
  checkPeakMemory(check, server, GATEWAY_MB, "the gateway's peak memory");
}

/** Checks that waiting submits release their bodies. Keeping all 100 would exceed the memory limit. */
export async function heldSubmits(sandbox, check) {
  const [count, mostMb] = [100, 800];
  const server = await serve(sandbox, '--workers', '0');
  const input = JSON.stringify('x'.repeat(9 * MB));
  const first = await server.submit('unserved');
  const call = (method, params) => `{"jsonrpc":"2.0","id":1,"method":"operations.${method}","params":${params}}`;
  const batch = Buffer.from(`[${call('submit', `["length",${input}]`)},${call('get', `["${first}",60]`)}]`);
  const body = Buffer.from(input);
  const stored = async () => (await server.get('/v1/operations?task=length&limit=1000')).body.operations.length;
  let answered = 0;
  for (let sent = 1; sent <= count && answered === 0; sent++) {
    const held = sent % 2 ? server.trySubmit('length', body, WAIT) : server.send('/v1/rpc', batch);
    held.then(
      () => answered++,
      () => undefined,
    );
    await within(10, async () => (await stored()) === sent);
  }
  const total = await stored();
  check(`${total} submits of 9 MB are stored, and ${total - answered} still wait`, total === count && answered === 0);
  checkPeakMemory(check, server, mostMb, "the gateway's peak memory");
}
