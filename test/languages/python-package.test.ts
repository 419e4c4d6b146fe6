import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, untilTestEnds } from '../rig/process.js';
import { findProgram, SERVERS, startProgram } from '../services/program.js';

const pytest = findProgram('pytest', 'pytest', [join(SERVERS, 'python/bin')], '.ci/install-servers');

test.skipIf(!pytest)('the Python package passes its own tests', { timeout: 300_000 }, async () => {
  // If it hangs, SIGINT lets pytest say where, and stop the gateways that it started.
  const options = { cwd: join(ROOT, 'clients/python'), timeout: 270_000, killSignal: 'SIGINT' as const };
  const { code, stdout, stderr } = await startProgram(pytest, ['--tb=short'], untilTestEnds, options).closed;
  expect(code, stdout + stderr).toBe(0);
});
