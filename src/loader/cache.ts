/**
 * The compiled forms of the project's files. A worker sends them to its handler processes, so that nothing is compiled
 * twice or written to disk.
 */
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Compiled } from './compiled.js';
import type * as Preparing from './prepare.js';
import { forgetFiles, isInstalled, needsCompiler } from './resolve.js';

/** By path. */
export type CompileCache = Record<string, Preparing.Prepared & { digest: string }>;

let preparing: typeof Preparing | undefined;

export const compileCache: CompileCache = {};

/** Returns nothing for a file that Node is to load as it is. */
export function compiledForm(path: string): Compiled | undefined {
  if (!needsCompiler(path) && (isInstalled(path) || !/\.[cm]?js$/.test(path))) return undefined;
  const source = new TextDecoder().decode(readFileSync(path));
  const digest = hash('sha1', source);
  if (compileCache[path]?.digest !== digest) {
    // Loaded here, since a handler process seldom needs it, and starts faster without.
    preparing ??= createRequire(import.meta.url)('#built/loader/prepare.js') as typeof Preparing;
    compileCache[path] = { digest, ...preparing.prepare(path, source) };
  }
  return compileCache[path]?.compiled;
}

/** Frees what was read to compile the files, and lets the next load see files that were added or changed since. */
export function forgetProjects(): void {
  forgetFiles();
  preparing?.forgetProjects();
}
