/** The next release of `tasks.ts`. */
import { task } from 'raincheck';

export * from './tasks.js';
export const novel = task({
  name: 'novel',
  order: { key: (input) => input.key, mode: 'results', stream: 'abreast' },
  run: (input) => input,
});
