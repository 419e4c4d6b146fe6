import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { apiAt } from '../rig/api.js';
import { deployment } from '../rig/deployment.js';
import { ROOT, tempFolder } from '../rig/process.js';

const tasks = join(ROOT, 'examples/site-report/tasks.ts');
const DATA = join(ROOT, '../shared/data');

it('reports on a real Apache log', async ({ skip }) => {
  skip(!existsSync(join(DATA, 'access.log')), 'The real log is not part of the project, and is not beside it.');
  const server = await (await deployment({ tasks, env: { SITE_REPORT_LOGS: DATA } })).serve();
  const { body, headers } = await server.run('site-report', { log: 'access.log' });
  expect(body).toMatchObject({ requests: 10_000, visitors: 1753, bytes: 2_747_282_740, skippedLines: 0 });

  const pdf = await fetch(new URL(body.pdf.url, headers.get('location')));
  expect(pdf.headers.get('content-type')).toBe('application/pdf');
  expect((await pdf.arrayBuffer()).byteLength).toBe(body.pdf.size);
});

it('reads rotated logs as children, even with one slot', async () => {
  const logs = tempFolder();
  const lines = readFileSync(join(ROOT, 'examples/site-report/logs/sample.log'), 'utf8').split(/^/m);
  writeFileSync(join(logs, 'whole.log'), lines.join(''));
  writeFileSync(join(logs, 'access.log.2.gz'), gzipSync(lines.slice(0, 300).join('')));
  writeFileSync(join(logs, 'access.log.1'), lines.slice(300, 700).join(''));
  writeFileSync(join(logs, 'access.log'), lines.slice(700).join(''));
  const server = await (await deployment({ tasks, env: { SITE_REPORT_LOGS: logs } })).serve('--concurrency', '1');
  const reportOn = async (log) => (await server.run('site-report', { log, funnel: ['/', '/pricing', '/signup'] })).body;

  const { xlsx, pdf, ...figures } = await reportOn(['access.log', 'access.log.1', 'access.log.2.gz']);
  expect(figures).toMatchObject({ requests: 990, visitors: 297 });
  expect([xlsx.name, pdf.name]).toEqual(['site-report.xlsx', 'site-report.pdf']);
  expect(await reportOn('whole.log')).toMatchObject(figures);
  expect((await server.get('/v1/operations?task=site-report-part')).body.operations).toHaveLength(3);
});

it('fails at once for a log outside its folder', async () => {
  const server = await (await deployment({ tasks })).serve();
  const { status, body } = await server.run('site-report', { log: '../tasks.ts' });
  expect([status, body.error.code]).toEqual([424, 'invalid_log']);
});

it("reads a tenant's upload, and keeps the children of its rotated logs from it", async () => {
  const env = { RAINCHECK_KEYS: 'acme:acme-key', RAINCHECK_ADMIN_KEY: 'admin-key' };
  const { url } = await (await deployment({ tasks, env })).serve();
  const [acme, admin] = ['acme-key', 'admin-key'].map((key) => apiAt(url, { authorization: `Bearer ${key}` }));

  const body = new FormData();
  body.set('file', new Blob([gzipSync(readFileSync(join(ROOT, 'examples/site-report/logs/sample.log')))]), 'a.gz');
  const headers = { authorization: 'Bearer acme-key', prefer: 'wait=60' };
  const uploaded = await fetch(`${url}/v1/tasks/site-report`, { method: 'POST', headers, body });
  expect(await uploaded.json()).toMatchObject({ requests: 990, visitors: 297 });

  expect((await acme.run('site-report', { log: ['sample.log'] })).body).toMatchObject({ requests: 990 });
  const [child] = (await admin.get('/v1/operations?task=site-report-part')).body.operations;
  expect((await acme.get(`/v1/operations/${child.id}/result`)).status).toBe(404);
  expect((await acme.post('/v1/tasks/site-report-part', { log: 'sample.log', maxBytes: 9999 })).status).toBe(404);
});
