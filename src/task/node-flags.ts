/** Node options for a child that loads the tasks file. It inherits Node's settings, but not our script or mode. */

import type * as Inspector from 'node:inspector';
import { createRequire } from 'node:module';

/** Flags that name the program to run, that run it in a mode of their own, or that hold a port or a file. */
const NOT_INHERITED =
  /^(-[epic]+$|--(eval|print|input-type|interactive|check|run|title|entry-url)(=|$)|--(inspect|debug|watch|test|experimental-test|env-file|(cpu|heap)-prof-name))/;
const INSPECT_OPTIONS = /(^|\s)--inspect(-[\w-]+)?(=\S*|\s+[^\s-]\S*)?/g;

const debugPorts = new Set<number>();

export interface NodeOptions {
  execArgv: string[];
  env: NodeJS.ProcessEnv;
}

/** Keeps memory limits, preloads, conditions and the like. A word with no leading dash is the previous flag's value. */
export function inheritedFlags(flags: string[]): string[] {
  let keeps = true;
  return flags.filter((flag) => {
    if (flag.startsWith('-')) keeps = flag !== '--' && !NOT_INHERITED.test(flag.replaceAll('_', '-'));
    return keeps;
  });
}

export function nodeOptions(env: NodeJS.ProcessEnv = process.env): NodeOptions {
  const NODE_OPTIONS = env.NODE_OPTIONS?.replace(INSPECT_OPTIONS, '');
  return { execArgv: inheritedFlags(process.execArgv), env: { ...env, NODE_OPTIONS } };
}

/** If this process has an inspector, the child gets one at the next unused port. Call `release` when it exits. */
export function debuggableOptions(env?: NodeJS.ProcessEnv): NodeOptions & { release(): void } {
  const options = nodeOptions(env);
  const url =
    process.features.inspector && (createRequire(import.meta.url)('node:inspector') as typeof Inspector).url();
  if (!url) return { ...options, release: () => undefined };
  const { hostname, port: own } = new URL(url);
  let port = Number(own) + 1;
  while (debugPorts.has(port)) port++;
  debugPorts.add(port);
  options.execArgv.push(`--inspect=${hostname}:${port > 65_535 ? 0 : port}`);
  return { ...options, release: () => void debugPorts.delete(port) };
}
