/** A copy of a database has the same store id as the live one, and may be opened with the same `--files`. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, type TestContext, test } from 'vitest';
import { storeAt } from '../../src/store/open.js';
import { newGate, REST_TASKS } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';

/** These tests run side by side, since most of their time goes in waiting for leases to lapse. */
const deploy = (onTestFinished: TestContext['onTestFinished']) =>
  deployment({ tasks: REST_TASKS, defer: (cleanUp) => onTestFinished(async () => void (await cleanUp())) });

const foldersIn = (files: string) => readdirSync(files).flatMap((store) => readdirSync(join(files, store)));

describe.concurrent('files, with copies and crashes', () => {
  test("an old copy removes none of the live store's files, whatever it makes of their operations", async ({
    expect,
    onTestFinished,
  }) => {
    const site = await deploy(onTestFinished);
    const live = await site.serve('--lease', '2s');
    const { gate, open } = newGate(site);
    const running = await live.submit('flaky-file', { notes: join(site.folder, 'notes'), gate });
    await expect.poll(() => foldersIn(site.files)).toHaveLength(1);
    await live.post('/v1/tasks/file/pause');
    const queued = await live.submit('file');

    const copy = join(site.folder, 'copy.db');
    new Database(join(site.folder, 'store.db')).exec(`VACUUM INTO '${copy}'`).close();
    open();
    await live.post('/v1/tasks/file/resume');
    const links = [];
    for (const id of [running, queued, await live.submit('file')]) {
      const { body } = await live.result(id);
      links.push(new URL((body.file ?? body).url, `${live.url}/v1/operations/${id}/result`).href);
    }
    const liveFolders = foldersIn(site.files).sort();

    const old = await site.serve('--store', `sqlite:${copy}`);
    await old.post('/v1/tasks/file/resume');
    for (const id of [running, queued]) {
      expect((await old.ended(id)).status).toBe('succeeded');
      expect((await old.request('DELETE', `/v1/operations/${id}`)).status).toBe(204);
    }
    await old.stop();
    expect(foldersIn(site.files).sort()).toEqual(liveFolders);
    for (const link of links) expect((await live.get(link)).status).toBe(200);
  });

  test('an attempt whose files were removed while it ran is run again', async ({ expect, onTestFinished }) => {
    const site = await deploy(onTestFinished);
    const server = await site.serve();
    const [notes, { gate, open }] = [join(site.folder, 'notes'), newGate(site)];
    const id = await server.submit('flaky-file', { notes, gate });
    await expect.poll(() => readFileSync(`${notes}.1`, 'utf8')).toContain(id);
    rmSync(site.files, { recursive: true });
    open();
    const link = new URL((await server.result(id)).body.url, `${server.url}/v1/operations/${id}/result`);
    expect((await server.get(link.href)).text).toBe('attempt 2');
  });

  test('what a crash left of a lapsed attempt goes at the next start, even after its operation is deleted', async ({
    expect,
    onTestFinished,
  }) => {
    const site = await deploy(onTestFinished);
    const server = await site.serve('--lease', '1s');
    const id = await server.submit('flaky-file', { notes: join(site.folder, 'notes'), ...newGate(site) });
    await expect.poll(() => foldersIn(site.files)).toHaveLength(1);
    await server.stop('SIGKILL');

    // Acts as a sweeper that dies before it removes the files.
    const store = await storeAt(site.store).open({ namespace: site.namespace, clock: () => Date.now() + 60_000 });
    const [lease] = (await store.sweep(1)).lapsed;
    await store.act({ kind: 'cancel' }, [id]);
    await store.write({ settle: [{ ...lease, ifLapsed: true, verdict: { kind: 'succeed', result: '1' } }] });
    await store.act({ kind: 'remove' }, [id]);
    await store.close();

    await site.serve('--workers', '0');
    await expect.poll(() => foldersIn(site.files)).toEqual([]);
  });
});
