/** The limits of docs/steps.md. */
import assert from 'node:assert/strict';
import { MB } from '../../rig.mjs';
import { unlessRefused } from '../server.mjs';

const running = (task) => (server, size) => server.runAt(task, size);
const STORED_MB = { usual: 1, most: 64, refusal: /^424 invalid_output: .*64 MB/ };

/** The task is paused meanwhile, since each signal would wake the operation, and each wake reads them all. */
async function sendSignals(server, size) {
  await server.admin.post('/v1/tasks/signals/pause');
  const id = await server.submit('signals', { size });
  const value = 'x'.repeat(MB - 1000);
  for (let n = 0; n < size; n++) await server.admin.post(`/v1/operations/${id}/signals/signal-${n}`, value);
  await server.admin.post('/v1/tasks/signals/resume');
  return unlessRefused(await server.outcome(id), (result) => assert.equal(result, size));
}

/** Signals and children's results are counted when the operation next wakes. */
const COUNTED_LATE = { ...STORED_MB, isFoundLate: true };

export const STEPS = {
  steps: { usual: 100, most: 10_000, refusal: /^424 too_many_steps: .*10,?000/, attempt: running('steps') },
  'step-name': { usual: 20, most: 255, refusal: /^424 handler_error: .*255/, attempt: running('step-name') },
  'step-values-mb': { ...STORED_MB, attempt: running('step-values') },
  'signals-mb': { ...COUNTED_LATE, attempt: sendSignals },
  'child-results-mb': { ...COUNTED_LATE, attempt: running('child-results') },
  'step-error-kb': {
    usual: 1,
    most: 60,
    attempt: (server, size) =>
      server.runAt('step-error', size, ({ isSameClass, kb }) =>
        assert.ok(isSameClass && (size <= 60 ? kb === size : kb < 128), `It kept ${kb} of ${size} kB.`),
      ),
  },
  'map-inputs': { usual: 1000, most: 100_000, refusal: /^424 too_many_steps: .*100,?000/, attempt: running('map') },
  'child-depth': { usual: 3, most: 32, refusal: /^424 too_many_steps: .*32 deep/, attempt: running('nested') },
};
