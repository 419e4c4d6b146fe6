/** Finds out whether Node can run a JavaScript file as it is, or whether the file depends on a TypeScript project. */
import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { lex } from './compile.js';
import { type Condition, isInstalled, needsCompiler, resolveAsNode, resolveInProject } from './resolve.js';
import { packageTypeOf, projectOf } from './tsconfig.js';

const REQUIRES = /\brequire\s*\(\s*['"`]([^'"`\n]+)['"`]/g;
const COMMENT_LINES = /^[ \t]*(\/\*[\s\S]*?\*\/|\/\/.*)/gm;

const known = new Map<string, boolean>();

/** False if the file, or any project file that it reaches, imports something that only our loader can find or run. */
export function isPlainJavaScript(path: string): boolean {
  const seen = new Set<string>();
  const visit = (file: string): boolean => {
    if (needsCompiler(file)) return false;
    if (seen.has(file) || isInstalled(file) || !/\.[cm]?js$/.test(file)) return true;
    seen.add(file);
    if (known.get(file) ?? importsOf(file)?.every(visit)) return true;
    known.set(file, false);
    return false;
  };
  if (!visit(path)) return false;
  // Cached only at the end, since in a cycle a file's result depends on files that were still being visited.
  for (const file of seen) known.set(file, true);
  return true;
}

/** The files that Node would load for it, or nothing if Node would fail where the loader would not. */
function importsOf(file: string): string[] | undefined {
  const source = readFileSync(file, 'utf8');
  const [imports, , , hasModuleSyntax] = lexIfAble(source);
  // "npm init" marks a package as CommonJS, and Node then refuses `import` in a .js file.
  if (hasModuleSyntax && file.endsWith('.js') && packageTypeOf(file) === 'commonjs') return undefined;
  const required = [...source.replace(COMMENT_LINES, '').matchAll(REQUIRES)];
  const wanted = [
    ...imports.map(({ specifier }) => [specifier, 'import'] as const),
    ...required.map(([, specifier]) => [specifier, 'require'] as const),
  ];
  const paths: string[] = [];
  for (const [specifier, condition] of wanted) {
    if (!specifier || isBuiltin(specifier)) continue;
    const found = resolveAsNode(specifier, file, condition);
    if (!found && (specifier === 'raincheck' || isFoundInProject(specifier, file, condition))) return undefined;
    if (found && !/^raincheck(\/|$)/.test(specifier)) paths.push(found.path);
  }
  return paths;
}

/** False if `tsconfig.json` cannot be read. A deployed build may have a broken one, and does not need it. */
function isFoundInProject(specifier: string, file: string, condition: Condition): boolean {
  try {
    return resolveInProject(specifier, file, condition, projectOf(file)) !== undefined;
  } catch {
    return false;
  }
}

/** Ignores a syntax error, since Node reports it better. */
function lexIfAble(source: string): ReturnType<typeof lex> {
  try {
    return lex(source);
  } catch {
    return [[], [], false, false];
  }
}
