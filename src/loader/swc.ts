/**
 * The compiler. It stays at 1.15: from 1.16 it unpacks itself into a cache folder on first use, and so does not load on
 * a read-only file system.
 */
import { createRequire } from 'node:module';
import { stripVTControlCharacters } from 'node:util';
import type * as Swc from '@swc/core';
import { messageOf } from '../protocol/errors.js';

/** Loaded on first use, since a handler process is usually handed all that it needs already compiled. */
export function swc(): typeof Swc {
  return createRequire(import.meta.url)('@swc/core') as typeof Swc;
}

export function syntaxOf(path: string): Swc.TsParserConfig {
  return { syntax: 'typescript', decorators: true, tsx: path.endsWith('x') };
}

/** swc draws its errors as a code frame. This keeps the first sentence, and puts the location in the stack. */
export function withPlainErrors<Value>(path: string, step: () => Value): Value {
  try {
    return step();
  } catch (thrown) {
    const report = stripVTControlCharacters(messageOf(thrown));
    const error = new SyntaxError(/^\s*[x×] (.+)/m.exec(report)?.[1] ?? report);
    const line = /^\s*(\d+) [|│].*\n\s*[:·]/m.exec(report)?.[1] ?? /:(\d+):\d+\]/.exec(report)?.[1] ?? 1;
    error.stack = `SyntaxError: ${error.message}\n    at ${path}:${line}:1`;
    throw error;
  }
}
