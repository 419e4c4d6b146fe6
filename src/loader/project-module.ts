/**
 * Loads a project's files, and leaves packages and plain JavaScript to Node. It uses no module hooks: on Node 20 they cost a
 * thread and a message for each import, and in a program that embeds Raincheck they would reach that program's imports.
 */
import { createRequire, isBuiltin, Module } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { importByNode, requireByNode } from './by-node.js';
import { compileCache, compiledForm } from './cache.js';
import { type Compiled, designType, LINK, LOADER, type StaticImport } from './compiled.js';
import { type Loaded, unfinished, viewOf } from './interop.js';
import { type Condition, type Resolved, resolveInProject } from './resolve.js';
import { mapStackTraces } from './stack-traces.js';

type Body = (...scope: [link: object, dynamicImport: unknown, meta: object, require: unknown]) => () => unknown;
type NodeModule = Module & { _compile(code: string, path: string, format: 'commonjs'): Body };

const ownRequire = createRequire(import.meta.url);
const modules = new Map<string, ProjectModule>();

/** Exports by the name of a package, which compiled files get whether or not it is installed. */
export const provided: Map<string, object> = new Map();

/** Resolves to the exports of a file, given by its real path. */
export async function importFile(path: string): Promise<unknown> {
  const module = ProjectModule.at(path);
  if (module) {
    compileOnRequire();
    return (await module.loadFor(undefined, true)).exports;
  }
  const isModule = path.endsWith('.mjs') || compileCache[path]?.isModule === true;
  return (await importByNode({ path, isModule }, ownRequire)).exports;
}

/** For a library that requires files by a pattern, as TypeORM does. A hook that the host has installed is kept. */
function compileOnRequire(): void {
  for (const extension of ['.ts', '.tsx', '.cts', '.mts']) {
    ownRequire.extensions[extension] ??= (module, path): void => {
      delete ownRequire.cache[path];
      module.exports = ProjectModule.at(path)?.loadNow(undefined).exports;
    };
  }
}

/**
 * A file goes from `new` through `loading` to `loaded`. If it throws it is forgotten, so that it can be tried again.
 *
 * `require` and CommonJS's imports run a file at once. The tasks file and the imports of ES modules run as an async
 * function, which awaits each import in turn, so other files may run meanwhile. An importer waits for a file that is
 * `loading`, unless that file is waiting for the importer. In such a cycle the importer gets the exports so far.
 */
class ProjectModule {
  readonly #module: NodeModule;
  readonly #require: NodeJS.Require;
  #state: 'new' | 'loading' | 'loaded' = 'new';
  #loading: Promise<unknown> | undefined;
  /** The static import that it is waiting for. */
  #waitsFor: ProjectModule | undefined;
  /** The files that have an `export *` of it. */
  readonly #reexporters = new Set<ProjectModule>();

  /** Undefined for a file that Node should load, or that the host program has already loaded with its own compiler. */
  static at(path: string): ProjectModule | undefined {
    const compiled = modules.has(path) || ownRequire.cache[path] ? undefined : compiledForm(path);
    if (compiled) modules.set(path, new ProjectModule(path, compiled));
    return modules.get(path);
  }

  private constructor(
    private readonly path: string,
    private readonly compiled: Compiled,
  ) {
    this.#require = createRequire(path);
    const paths = this.#require.resolve.paths('any') ?? [];
    this.#module = Object.assign(new Module(path) as NodeModule, { filename: path, paths });
  }

  async loadFor(importer: ProjectModule | undefined, isEntry = false): Promise<Loaded> {
    const isCommonJs = this.compiled.linkage.staticImports === 'require';
    if (this.#state === 'new' && isCommonJs && !isEntry && !this.compiled.awaits) return this.loadNow(importer);
    if (importer) importer.#waitsFor = this;
    try {
      if (this.#state === 'new') this.#loading = this.#evaluateAsync();
      if (!importer || !this.#isWaitingFor(importer)) await this.#loading;
      return this.#loaded();
    } finally {
      if (importer) importer.#waitsFor = undefined;
    }
  }

  loadNow(importer: ProjectModule | undefined): Loaded {
    if (this.#state === 'new' && this.compiled.awaits)
      throw new Error(`${this.path} awaits at its top level, so CommonJS cannot load it. Use "await import()".`);
    const isSuspended = this.#state === 'loading' && this.#waitsFor !== undefined;
    if (isSuspended && importer && importer.#state === 'loading' && !this.#isWaitingFor(importer))
      throw new Error(`${this.path} is still being imported, so ${importer.path} cannot require it. Use import.`);
    if (this.#state !== 'new') return this.#loaded();
    this.#state = 'loading';
    const isWaiting = importer !== undefined && importer.#waitsFor === undefined;
    if (isWaiting) importer.#waitsFor = this;
    try {
      this.#body(false)();
    } catch (error) {
      modules.delete(this.path);
      throw error;
    } finally {
      if (isWaiting) importer.#waitsFor = undefined;
    }
    this.#finish();
    return this.#loaded();
  }

  async #evaluateAsync(): Promise<void> {
    this.#state = 'loading';
    // So that `#loading` is set before any code runs, and a long chain of imports does not fill the stack.
    await undefined;
    try {
      await this.#body(true)();
    } catch (error) {
      modules.delete(this.path);
      throw error;
    }
    this.#finish();
  }

  #finish(): void {
    this.#state = 'loaded';
    this.#module.loaded = true;
    ownRequire.cache[this.path] = this.#module;
    this.#updateReexporters();
  }

  /** In a cycle, an `export *` of this file has copied only the names that it had by then. */
  #updateReexporters(): void {
    const from = Object(this.#module.exports) as Record<string, unknown>;
    for (const reexporter of this.#reexporters) {
      const to = reexporter.#module.exports as object;
      const missing = Object.keys(from).filter((name) => name !== 'default' && !Object.hasOwn(to, name));
      for (const name of missing) Object.defineProperty(to, name, { enumerable: true, get: () => from[name] });
      if (missing.length > 0) reexporter.#updateReexporters();
    }
  }

  /** True if this module is the importer or is waiting for it, directly or through others. */
  #isWaitingFor(importer: ProjectModule): boolean {
    const seen = new Set<ProjectModule>();
    for (let next: ProjectModule | undefined = this; next && !seen.has(next); next = next.#waitsFor) seen.add(next);
    return seen.has(importer);
  }

  #loaded(): Loaded {
    const exports: unknown = this.#module.exports;
    const isModule = this.compiled.linkage.staticImports === 'import' && Object(exports).__esModule === true;
    return { exports: this.#state === 'loaded' ? exports : unfinished(exports), isModule, path: this.path };
  }

  /** The code starts on the wrapper's line, to keep its line numbers. It is nested, so it may redeclare these names. */
  #body(isAsync: boolean): () => unknown {
    const { path, compiled } = this;
    const { imports, linkage, sourceMap } = compiled;
    const code = isAsync ? compiled.code.replaceAll(LINK, () => `await ${LINK}`) : compiled.code;
    const encodedMap = sourceMap && Buffer.from(sourceMap).toString('base64');
    const forDebugger = encodedMap && `//# sourceMappingURL=data:application/json;base64,${encodedMap}`;
    const head = `return (${LOADER}, $mport, $importMeta, require) => ${isAsync ? 'async ' : ''}() => {`;
    if (sourceMap) mapStackTraces(path, sourceMap);
    const link = (index: number): unknown => {
      const { specifier, binding } = imports[index] as StaticImport;
      const view = (loaded: Loaded): unknown => {
        const source = binding === 'all' ? modules.get(loaded.path ?? '') : undefined;
        if (source) source.#reexporters.add(this);
        return viewOf(loaded, binding, linkage, linkage.staticImports === 'import');
      };
      if (!isAsync) return view(this.#requireOf(specifier, linkage.staticImports));
      return this.#importOf(specifier, linkage.staticImports, this).then(view);
    };
    const dynamicImport = async (specifier: unknown): Promise<unknown> => {
      const loaded = await this.#importOf(String(specifier), linkage.dynamicImports, undefined);
      return viewOf(loaded, 'default', linkage, linkage.dynamicImports === 'import');
    };
    const body = this.#module._compile(`${head}${code}\n}\n${forDebugger ?? ''}`, path, 'commonjs');
    return body({ link, designType }, dynamicImport, this.#meta(), this.#requireFunction());
  }

  async #importOf(specifier: string, condition: Condition, waiter: ProjectModule | undefined): Promise<Loaded> {
    if (provided.has(specifier)) return { exports: provided.get(specifier), isModule: true };
    const found = this.#resolve(specifier, condition);
    const module = found && ProjectModule.at(found.path);
    if (module) return module.loadFor(waiter);
    if (/^(data|https?):|\?/.test(specifier))
      return { exports: await import(new URL(specifier, pathToFileURL(this.path)).href), isModule: true };
    return found ? importByNode(found, this.#require) : requireByNode(specifier, this.#require);
  }

  #requireOf(specifier: string, condition: Condition): Loaded {
    if (provided.has(specifier)) return { exports: provided.get(specifier), isModule: true };
    const path = this.#resolve(specifier, condition)?.path;
    const module = path === undefined ? undefined : ProjectModule.at(path);
    return module?.loadNow(this) ?? requireByNode(path ?? specifier, this.#require);
  }

  /** A specifier that this cannot find is left to Node, which loads its built-in modules and reports the error. */
  #resolve(specifier: string, condition: Condition): Resolved | undefined {
    if (isBuiltin(specifier)) return undefined;
    const name = specifier.startsWith('file:') ? fileURLToPath(specifier) : specifier.replace(/\?.*/, '');
    return resolveInProject(name, this.path, condition, this.compiled.linkage);
  }

  #requireFunction(): NodeJS.Require {
    const { resolve: byNode } = this.#require;
    const resolve = (specifier: string, options?: { paths?: string[] }): string =>
      (options ? undefined : this.#resolve(specifier, 'require')?.path) ?? byNode(specifier, options);
    const require = (specifier: string): unknown => this.#requireOf(specifier, 'require').exports;
    return Object.assign(require, this.#require, { resolve: Object.assign(resolve, byNode) });
  }

  #meta(): object {
    const { href: url } = pathToFileURL(this.path);
    const resolve = (specifier: string): string => {
      if (/^[./]|^\w+:/.test(specifier)) return new URL(specifier, url).href;
      if (isBuiltin(specifier)) return `node:${specifier}`;
      return pathToFileURL(this.#resolve(specifier, 'import')?.path ?? this.#require.resolve(specifier)).href;
    };
    return { url, filename: this.path, dirname: dirname(this.path), resolve };
  }
}
