/** Finds the file that an import names. */
import { createRequire } from 'node:module';
import { basename, dirname, sep } from 'node:path';
import { parseArgs } from 'node:util';
import type * as Oxc from 'oxc-resolver';

/** The condition that picks among a package's `exports`. */
export type Condition = 'import' | 'require';

/** The parts of a `tsconfig.json` that affect how files are found. */
export interface Project {
  tsconfig?: string;
  customConditions?: string[];
}

export interface Resolved {
  path: string;
  /** Its extension or its package says that it is an ES module. */
  isModule: boolean;
}

const TYPESCRIPT_FIRST = {
  extensions: ['.ts', '.tsx', '.js', '.jsx', '.mts', '.cts', '.mjs', '.cjs', '.json', '.node'],
  extensionAlias: {
    '.js': ['.ts', '.tsx', '.js', '.jsx'],
    '.jsx': ['.tsx', '.jsx'],
    '.mjs': ['.mts', '.mjs'],
    '.cjs': ['.cts', '.cjs'],
  },
};
const JAVASCRIPT_FIRST = {
  extensions: ['.js', '.json', '.node', '.mjs', '.cjs', '.ts', '.tsx', '.jsx', '.mts', '.cts'],
  extensionAlias: { '.js': ['.js', '.ts', '.tsx'], '.mjs': ['.mjs', '.mts'], '.cjs': ['.cjs', '.cts'] },
};
const RULES = { typescript: TYPESCRIPT_FIRST, javascript: JAVASCRIPT_FIRST, node: {} };

const resolvers = new Map<string, Oxc.ResolverFactory>();

export function needsCompiler(path: string): boolean {
  return /\.([cm]?ts|[jt]sx)$/.test(path);
}

export function isInstalled(path: string): boolean {
  return path.includes(`${sep}node_modules${sep}`);
}

/** Finds a file as TypeScript would: by `paths` and `baseUrl`, and as the source of a `.js` that is named. */
export function resolveInProject(
  specifier: string,
  importer: string,
  condition: Condition,
  project: Project,
): Resolved | undefined {
  const by = (rules: keyof typeof RULES, within: Project): Resolved | undefined => {
    const as = (each: Condition): Resolved | undefined =>
      toResolved(resolver(rules, each, within).sync(dirname(importer), specifier));
    // Many packages are exported for `import` alone, and Node can `require` them all the same.
    return as(condition) ?? (condition === 'require' ? as('import') : undefined);
  };
  const rules = needsCompiler(importer) ? 'typescript' : 'javascript';
  const found = by(rules, project);
  if (!found || specifier.startsWith('.')) return found;
  const withoutPaths = { customConditions: project.customConditions };
  // `paths` may name a declaration, for the type checker's sake.
  if (/\.d\.[cm]?ts$/.test(found.path)) return by('javascript', withoutPaths);
  // A package may ship its source beside its build.
  if (isInstalled(found.path)) return needsCompiler(found.path) ? (by('javascript', project) ?? found) : found;
  // Under `baseUrl`, a knex.js or a config.json must not stand in for the package of that name.
  if (project.tsconfig === undefined || (needsCompiler(found.path) && found.path !== importer)) return found;
  return resolveInProject(specifier, importer, condition, withoutPaths) ?? found;
}

export function resolveAsNode(specifier: string, importer: string, condition: Condition): Resolved | undefined {
  return toResolved(resolver('node', condition).sync(dirname(importer), specifier));
}

/** The source or the declarations that hold the types of an import. */
export function resolveTypes(specifier: string, importer: string, project: Project): string | undefined {
  const found = resolveInProject(specifier, importer, 'import', project)?.path;
  if (found && needsCompiler(found)) return found;
  const declarations = toResolved(resolver('typescript', 'import', project).resolveDtsSync(importer, specifier))?.path;
  return declarations && needsCompiler(declarations) ? declarations : undefined;
}

/** The JSON syntax error in a tsconfig file or in one that it extends, if there is one. */
export function syntaxErrorIn(tsconfig: string): string | undefined {
  const { error } = resolver('typescript', 'import', { tsconfig }).sync(dirname(tsconfig), './tsconfig.json');
  return error?.includes('JSONError') ? (/message: "(.*?)"/.exec(error)?.[1] ?? error) : undefined;
}

export function findPackageJson(file: string): string | undefined {
  return resolver('node', 'require').sync(dirname(file), `./${basename(file)}`).packageJsonPath;
}

/** Clears the resolvers' caches, for when files may have been added or changed. */
export function forgetFiles(): void {
  resolvers.clear();
}

function toResolved({ path, moduleType }: Oxc.ResolveResult): Resolved | undefined {
  return path === undefined ? undefined : { path: path.replaceAll('\0', ''), isModule: moduleType === 'module' };
}

function resolver(rules: keyof typeof RULES, condition: Condition, project: Project = {}): Oxc.ResolverFactory {
  const { tsconfig, customConditions: custom = [] } = project;
  const key = [rules, condition, tsconfig, ...custom].join();
  let made = resolvers.get(key);
  if (!made) {
    // `require`, since an import would first scan it for its exports, which slows every handler process's start.
    const { ResolverFactory } = createRequire(import.meta.url)('oxc-resolver') as typeof Oxc;
    made = new ResolverFactory({
      ...RULES[rules],
      conditionNames: ['node', 'node-addons', 'module-sync', condition, ...custom, ...conditionsInFlags()],
      fullySpecified: rules === 'node' && condition === 'import',
      moduleType: true,
      tsconfig: tsconfig === undefined ? undefined : { configFile: tsconfig },
    });
    resolvers.set(key, made);
  }
  return made;
}

function conditionsInFlags(): string[] {
  const args = [...(process.env.NODE_OPTIONS?.split(' ') ?? []), ...process.execArgv];
  const options = { conditions: { type: 'string', short: 'C', multiple: true } } as const;
  return (parseArgs({ args, options, strict: false }).values.conditions ?? []).map(String);
}
