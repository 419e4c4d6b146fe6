import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findProgram } from './program.js';

export const TOOLS = fileURLToPath(new URL('../tools/node_modules', import.meta.url));

/** Finds one of the programs that `test/tools/package.json` lists. */
export function findTool(name: string) {
  return findProgram(name, name, [join(TOOLS, '.bin')], 'npm ci --prefix test/tools');
}
