import { task } from 'raincheck';

export * from '../fixtures/tasks.js';

export const flaky = task({ name: 'flaky', retries: 1, backoff: 1, run: () => Promise.reject(new Error('It broke.')) });
export const asleep = task({ name: 'asleep', run: (_, ctx) => ctx.sleep('nap', '1h') });
export const strict = task({
  name: 'strict',
  retries: 0,
  order: { key: () => 'k', mode: 'serial', onFailure: 'block' },
  schedule: { cron: '0 6 1 1 *', timezone: 'Europe/Paris' },
  run: () => Promise.reject(new Error('It stuck.')),
});
