import { join } from 'node:path';
import { type Defer, type ProgramOptions, startProgram } from '../services/program.js';
import { ROOT } from './raincheck.js';

/** Variables with which `import raincheck` finds this checkout's package, and none of the user's own servers. */
export function pythonEnv(env: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('RAINCHECK_'));
  return { ...Object.fromEntries(inherited), PYTHONPATH: join(ROOT, 'clients/python/src'), ...env };
}

export function startPython(args: string[], defer: Defer, options: ProgramOptions = {}) {
  return startProgram('python3', args, defer, { ...options, env: pythonEnv(options.env) });
}
