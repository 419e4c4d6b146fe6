import { command, http, task } from 'raincheck';
import { z } from 'zod';

export const primes = task({
  name: 'primes',
  input: z.object({ below: z.int().min(0) }),
  output: z.object({ primes: z.int() }),
  run: command('python3', ['primes.py'], { cwd: new URL('.', import.meta.url) }),
});

export const words = task({
  name: 'words',
  input: z.object({ texts: z.array(z.string()) }),
  run: http(process.env.WORDS_URL ?? 'http://127.0.0.1:8000'),
});
