import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { installWithout } from '../rig/install.js';
import { launch, ROOT } from '../rig/process.js';

test('without the gRPC packages HTTP is served, and --grpc-port says how to install them', async () => {
  const copy = installWithout('@grpc');
  const flags = ['serve', '--upstream', 'http://127.0.0.1:1', '--store', 'memory:', '--workers', '0', '--port', '0'];
  const serve = (...more) => launch([...flags, ...more], { cli: join(copy, 'dist/cli/main.js') });
  const [plain, withGrpc] = [serve(), serve('--grpc-port', '0')];

  const url = await plain.ready();
  expect((await apiAt(url).get('/readyz')).status).toBe(200);
  const { peerDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const wanted = Object.entries(peerDependencies).filter(([name]) => name.includes('grpc'));
  const { code, stderr } = await withGrpc.closed;
  const command = `npm install ${wanted.map(([name, range]) => `"${name}@${range}"`).join(' ')}`;
  expect([code, stderr]).toEqual([1, expect.stringContaining(command)]);
  expect(stderr).toContain('"@grpc/grpc-js@');
});
