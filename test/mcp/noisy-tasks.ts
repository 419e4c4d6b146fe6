import { execSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { task } from 'raincheck';

export { tasks } from './tasks.js';

function print(who: string) {
  console.log(`${who} by console`);
  writeSync(1, `${who} by descriptor\n`);
  execSync(`echo ${who} by program`, { stdio: 'inherit' });
}

print('file');

export const noisy = task({
  name: 'noisy',
  run() {
    print('handler');
    return { greeting: process.env.GREETING };
  },
});
