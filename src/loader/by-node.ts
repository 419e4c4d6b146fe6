/** Loads a package or plain JavaScript with Node's own loader. */
import { pathToFileURL } from 'node:url';
import { isModuleNamespaceObject } from 'node:util/types';
import type { Loaded } from './interop.js';
import { needsCompiler, type Resolved } from './resolve.js';

export function requireByNode(name: string, require: NodeJS.Require): Loaded {
  const exports: unknown = require(name);
  return { exports, isModule: isModuleNamespaceObject(exports) };
}

export async function importByNode({ path, isModule }: Resolved, require: NodeJS.Require): Promise<Loaded> {
  try {
    if (!isModule || needsCompiler(path)) return requireByNode(path, require);
  } catch (error) {
    // A package with no "type" may hold an ES module that awaits.
    if ((error as NodeJS.ErrnoException | undefined)?.code !== 'ERR_REQUIRE_ASYNC_MODULE') throw error;
  }
  return { exports: await import(pathToFileURL(path).href), isModule: true };
}
