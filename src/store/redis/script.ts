/**
 * Composes a script from its own `.lua` file and the modules that it uses, since Redis has no `require`.
 *
 * A capitalised name in Lua is a module: `Queue.admit` is defined in `modules/queue.lua`. Each file gets a scope of its
 * own, so only what it puts in its module's table is visible to the others. A script takes one of Lua's 200 locals for
 * each module, and a function takes one of its 60 upvalues. Redis runs the top level of every file on every call, so
 * keep work there small, or list the module in `LAZY`. `Constants.NAME` is replaced with its value from `CONSTANTS`.
 */
import { hash } from 'node:crypto';
import { LATE_WINDOW } from '../../lifecycle/sender.js';
import { CANCELED, EXPIRED } from '../failures.js';
import * as seam from '../store.js';
import { LAZY, MODULES } from './modules/index.js';

/**
 * Raised whenever old code would misread what is stored. Version 2 only adds to version 1, so a store stays at 1, and
 * older processes go on working, until a script first stores an addition. See `Operation.flow`.
 */
export const SCHEMA_VERSION = 2;

const CONSTANTS: Record<string, unknown> = { ...seam, LATE_WINDOW, CANCELED, EXPIRED, SCHEMA_VERSION };

/** It is on one line, or lasts until the next unindented `end`. */
const EXPORTED_FUNCTION = /^function (\w+\.\w+)\((?:.* end$|[\s\S]*?^end$)/gm;

/** The metatable of a lazy module's stand-in, which holds only the function that puts the real module in its place. */
const ON_FIRST_USE = 'local ON_FIRST_USE = {__index = function(standIn, field) return standIn[1]()[field] end}';

const FLAGS = {
  reads: ' flags=no-writes',
  /** It runs even at `maxmemory`. */
  writes: ' flags=allow-oom',
  /** The same, but what it writes may be lost, so it waits for no replica. */
  'writes-unreplicated': ' flags=allow-oom',
  /** At `maxmemory` the server refuses it whole, before it begins. */
  grows: '',
};

export interface Script {
  source: string;
  sha: string;
  /** Replicas must acknowledge it. */
  durable: boolean;
}

export function script(kind: keyof typeof FLAGS, text: string): Script {
  const main = withoutComments(text);
  const modules = modulesUsedBy(main, [], new Map());
  const everything = [...modules.values(), main].join('\n');
  const blocks = [...modules].map(([name, code]) => toBlock(name, code, everything));
  const prelude = [...modules.keys()].some((name) => LAZY.has(name)) ? [ON_FIRST_USE] : [];
  const source = [`#!lua${FLAGS[kind]}`, ...prelude, ...blocks, main]
    .join('\n')
    .replace(/\bConstants\.(\w+)/g, (reference, name) => toLua(CONSTANTS[name], reference));
  return { source, sha: hash('sha1', source), durable: kind === 'writes' || kind === 'grows' };
}

/** Adds to `found` the code of each module, after the modules that it uses. `users` is the path that led to `code`. */
function modulesUsedBy(code: string, users: string[], found: Map<string, string>): Map<string, string> {
  for (const [name] of code.matchAll(/\b[A-Z]\w+(?=\.\w)/g)) {
    const text = MODULES[name];
    if (name === 'Constants' || name === users.at(-1) || found.has(name)) continue;
    if (text === undefined) throw new Error(`There is no Lua module ${name}. Add it to modules/index.ts.`);
    if (users.includes(name))
      throw new Error(`Lua modules use each other in a circle: ${[...users, name].join(', ')}.`);
    const module = withoutComments(text);
    modulesUsedBy(module, [...users, name], found).set(name, module);
  }
  return found;
}

/** To keep short scripts quick, this omits the functions that nothing names, and makes the table at its full size. */
function toBlock(module: string, code: string, everything: string): string {
  const used = code.replace(EXPORTED_FUNCTION, (whole, name) => (everything.split(name).length > 2 ? whole : ''));
  const fields = new Set(used.match(new RegExp(`(?<=\\b${module}\\.)\\w+`, 'g')));
  const definition = `${module} = {${[...fields].map((field) => `${field} = nil`)}} do\n${used}end`;
  if (!LAZY.has(module)) return `local ${definition}`;
  return `local ${module} ${module} = setmetatable({function() ${definition} return ${module} end}, ON_FIRST_USE)`;
}

function withoutComments(text: string): string {
  return text.replace(/^ *--.*$/gm, '');
}

function toLua(value: unknown, reference: string): string {
  if (typeof value === 'number' || typeof value === 'string') return JSON.stringify(value);
  if (!value) throw new Error(`Lua's ${reference} is not among the CONSTANTS of script.ts.`);
  return `{${Object.entries(value).map(([field, each]) => `${field} = ${toLua(each, reference)}`)}}`;
}
