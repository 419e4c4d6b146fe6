/** What a project's `tsconfig.json` means for one of its files. */

import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type * as GetTsconfig from 'get-tsconfig';
import { messageOf } from '../protocol/errors.js';
import { type Condition, findPackageJson, isInstalled, type Project, syntaxErrorIn } from './resolve.js';

export type CompilerOptions = GetTsconfig.TsConfigJson.CompilerOptions;

/** How a file's imports would behave once `tsc` had compiled it. */
export interface Linkage extends Project {
  staticImports: Condition;
  dynamicImports: Condition;
  /** Under Node's own rules, the default export of CommonJS is all of `module.exports`, even with `__esModule`. */
  followsNode: boolean;
  /** Without `esModuleInterop`, `import * as express` is the function itself. */
  callableNamespaces: boolean;
}

/** By the folder that the search began in. */
const nearest = new Map<string, string | undefined>();
const configs = new Map<string, Config>();

interface Config {
  path: string;
  options: CompilerOptions;
  references: string[];
  includes(file: string): boolean;
}

export function compilerOptionsOf(file: string): CompilerOptions {
  return configOf(file)?.options ?? {};
}

export function projectOf(file: string): Project {
  const config = configOf(file);
  return { tsconfig: config?.path, customConditions: config?.options.customConditions };
}

export function forgetConfigs(): void {
  nearest.clear();
  configs.clear();
}

export function linkageOf(file: string, options: CompilerOptions): Linkage {
  const module = options.module?.toLowerCase() ?? 'esnext';
  const followsNode = module.startsWith('node');
  const byOptions = module === 'commonjs' || (followsNode && packageTypeOf(file) !== 'module');
  const isCommonJs = file.endsWith('.cts') || (byOptions && !file.endsWith('.mts'));
  return {
    staticImports: isCommonJs ? 'require' : 'import',
    dynamicImports: isCommonJs && !followsNode ? 'require' : 'import',
    ...projectOf(file),
    followsNode,
    callableNamespaces: isCommonJs && !options.esModuleInterop,
  };
}

export function packageTypeOf(file: string): string | undefined {
  const path = findPackageJson(file);
  return path && (JSON.parse(new TextDecoder().decode(readFileSync(path))) as { type?: string }).type;
}

/** The nearest tsconfig, or the one among its `references` that includes the file. */
function configOf(file: string): Config | undefined {
  const folder = dirname(file);
  if (!nearest.has(folder)) nearest.set(folder, library().findTsconfig(folder));
  const path = nearest.get(folder);
  if (path === undefined) return undefined;
  if (isInstalled(file)) return installedConfig(file, resolve(path));
  const config = read(resolve(path));
  if (config.references.length === 0 || config.includes(file)) return config;
  const referenced = config.references.filter((path) => existsSync(path)).map(read);
  return referenced.find(({ includes }) => includes(file)) ?? config;
}

/**
 * A deployed workspace package is in node_modules, and keeps its own tsconfig. A published package's tsconfig often
 * extends one that was not installed. That is an error only for a file with decorators, which depend on its options.
 */
function installedConfig(file: string, path: string): Config | undefined {
  try {
    return isInstalled(path) ? read(path) : undefined;
  } catch (error) {
    if (!file.includes('.d.') && /^\s*@\w/m.test(readFileSync(file, 'utf8'))) throw error;
    return undefined;
  }
}

function read(path: string): Config {
  const known = configs.get(path);
  if (known) return known;
  // `get-tsconfig` tolerates broken JSON, which would silently drop options.
  const fault = syntaxErrorIn(path);
  if (fault) throw new Error(`${path}, or a file that it extends, is not JSON: ${fault}.`);
  const config = parse(path);
  const matcher = library().createFilesMatcher({ path, config });
  const references = (config.references ?? []).map((reference) => {
    const target = resolve(dirname(path), reference.path);
    return target.endsWith('.json') ? target : join(target, 'tsconfig.json');
  });
  const includes = (file: string): boolean => matcher(file) !== undefined;
  configs.set(path, { path, options: config.compilerOptions ?? {}, references, includes });
  return configs.get(path) as Config;
}

function parse(path: string): GetTsconfig.TsConfigJsonResolved {
  try {
    return library().parseTsconfig(path);
  } catch (error) {
    const fix = 'Whatever it extends has to be here too, so a package of that kind belongs in "dependencies".';
    throw new Error(`Cannot read ${path}: ${messageOf(error)} ${fix}`);
  }
}

function library(): typeof GetTsconfig {
  return createRequire(import.meta.url)('get-tsconfig') as typeof GetTsconfig;
}
