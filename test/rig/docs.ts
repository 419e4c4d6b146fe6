import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './process.js';

/** The fenced blocks of one language in a page, such as `docs/webhooks.md`, so that a test can run them. */
export function codeIn(page: string, language: string) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```$/gms);
  return [...blocks].filter(([, tag]) => tag === language).map(([, , code]) => code);
}

/** Runs a program from the docs against `url`, in place of the default address, and returns what it printed. */
export async function runAgainst(url: string, command: string, flags: string[], code: string) {
  const args = [...flags, code.replaceAll('localhost:7246', new URL(url).host)];
  return (await promisify(execFile)(command, args, { cwd: ROOT })).stdout;
}
