import { remote, task } from 'raincheck';

export const echo = task({ name: 'echo', run: (input) => input });
export const other = task({ name: 'other', run: (input) => input });
/** The fuzzed worker holds operations of this task, and a correct worker holds those of the next. */
export const fuzzed = task({ name: 'fuzzed', backoff: 0, run: remote() });
export const bystander = task({ name: 'bystander', run: remote() });
export const child = task({ name: 'child', run: remote() });
