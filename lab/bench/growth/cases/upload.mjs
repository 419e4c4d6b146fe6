import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { apiAt, childrenOf, MB, memoryMb, peakMemoryMb, startMinio, sumOver } from '../../../rig.mjs';
import { inSandbox } from '../../../sandbox.mjs';
import { figure } from '../compare.mjs';
import { TASKS, withStore } from '../site.mjs';

const CHUNK = randomBytes(MB);

/** Uploads one large file to a folder and to MinIO, and has a handler read it back. */
export async function upload(name, { megabytes }) {
  const rows = [['files', 'upload MB/s', "gateway's idle MB", 'its peak MB', 'read MB/s', "handler's peak MB"]];
  for (const place of ['disk', 'S3'])
    rows.push([
      place,
      ...(await withStore(name, (store) => inSandbox((sandbox) => trial(sandbox, store, place, megabytes)))).map(
        figure,
      ),
    ]);
  return rows;
}

async function trial(sandbox, store, place, megabytes) {
  const s3 = place === 'S3' && (await startMinio(sandbox.defer));
  const flags = [TASKS.pathname, '--store', store.url, '--files', s3 ? `s3://${s3.bucket}` : 'files'];
  const gateway = await sandbox.start(['serve', ...flags, '--port', '0', '--workers', '0'], { env: s3.env });
  const worker = await sandbox.start(['work', ...flags], { env: s3.env });
  const idleMb = memoryMb(gateway.pid);
  const began = performance.now();
  const headers = { 'content-type': 'multipart/form-data; boundary=the-end-of-the-file' };
  const sending = request(`${gateway.url}/v1/tasks/weigh`, { method: 'POST', headers });
  Readable.from(form(megabytes)).pipe(sending);
  const { id } = await json((await once(sending, 'response'))[0]);
  const acceptedAt = performance.now();
  let answer;
  do answer = await apiAt(gateway.url).result(id);
  while (answer.status === 202);
  if (answer.body !== megabytes * MB) throw new Error(`The handler answered ${answer.text}`);
  const rate = (from, to) => (1000 * megabytes) / (to - from);
  const handlerMb = sumOver(childrenOf(worker.pid), peakMemoryMb);
  return [rate(began, acceptedAt), idleMb, peakMemoryMb(gateway.pid), rate(acceptedAt, performance.now()), handlerMb];
}

function* form(megabytes) {
  yield '--the-end-of-the-file\r\nContent-Disposition: form-data; name="file"; filename="large.bin"\r\n\r\n';
  for (let count = 0; count < megabytes; count++) yield CHUNK;
  yield '\r\n--the-end-of-the-file--\r\n';
}
