/** Follows the name of a type to its declaration, through imports and re-exports. */

import { readFileSync } from 'node:fs';
import type * as Swc from '@swc/core';
import { resolveTypes } from './resolve.js';
import { swc, syntaxOf, withPlainErrors } from './swc.js';
import { projectOf } from './tsconfig.js';

export interface SourceFile {
  path: string;
  body: Swc.ModuleItem[];
}

export interface Declared {
  file: SourceFile;
  declaration: Swc.TsTypeAliasDeclaration | Swc.TsEnumDeclaration | Swc.TsInterfaceDeclaration | Swc.ClassDeclaration;
}

const TYPES = ['TsTypeAliasDeclaration', 'TsEnumDeclaration', 'ClassDeclaration', 'TsInterfaceDeclaration'];
const parsed = new Map<string, SourceFile | undefined>();

export function parseFile(path: string, source: string): SourceFile {
  return { path, body: withPlainErrors(path, () => swc().parseSync(source, syntaxOf(path))).body };
}

/** `names` are the parts of a dotted name. `seen` guards against circular imports. */
export function findDeclaration(file: SourceFile, names: string[], seen: Set<string>): Declared | undefined {
  const [name, ...rest] = names;
  for (const type of TYPES) {
    const declaration = declarationsIn(file).find((each) => each.type === type && nameOf(each) === name);
    if (declaration) return { file, declaration } as Declared;
  }
  for (const item of file.body) {
    if (item.type !== 'ImportDeclaration') continue;
    const specifier = item.specifiers.find(({ local }) => local.value === name);
    if (specifier?.type === 'ImportNamespaceSpecifier') return findImported(file, item.source, rest, seen);
    if (!specifier) continue;
    const imported = specifier.type === 'ImportSpecifier' ? (specifier.imported ?? specifier.local).value : 'default';
    return findImported(file, item.source, [imported, ...rest], seen);
  }
  return undefined;
}

/** The value that a variable at the top level is declared with. */
export function findConstant(file: SourceFile, name: string): Swc.Expression | undefined {
  const variables = declarationsIn(file).flatMap(
    (node) => (node as Partial<Swc.VariableDeclaration>).declarations ?? [],
  );
  return variables.find((variable) => nameOf(variable) === name)?.init;
}

/** Frees the syntax trees, which are large and not needed after compiling. */
export function forgetDeclarations(): void {
  parsed.clear();
}

function findImported(
  importer: SourceFile,
  from: Swc.StringLiteral,
  names: string[],
  seen: Set<string>,
): Declared | undefined {
  const path = resolveTypes(from.value, importer.path, projectOf(importer.path));
  const step = `${path} ${names}`;
  if (path === undefined || seen.has(step)) return undefined;
  const file = open(path);
  return file && findExported(file, names, seen.add(step));
}

function findExported(file: SourceFile, names: string[], seen: Set<string>): Declared | undefined {
  const [name, ...rest] = names;
  for (const item of file.body) {
    if (item.type === 'ExportDeclaration' && nameOf(item.declaration) === name)
      return findDeclaration(file, names, seen);
    if (item.type === 'ExportDefaultExpression' && name === 'default' && item.expression.type === 'Identifier')
      return findDeclaration(file, [item.expression.value, ...rest], seen);
    if (item.type !== 'ExportNamedDeclaration') continue;
    for (const specifier of item.specifiers) {
      if (specifier.type === 'ExportNamespaceSpecifier' && specifier.name.value === name && item.source)
        return findImported(file, item.source, rest, seen);
      if (specifier.type !== 'ExportSpecifier' || (specifier.exported ?? specifier.orig).value !== name) continue;
      const original = [specifier.orig.value, ...rest];
      return item.source ? findImported(file, item.source, original, seen) : findDeclaration(file, original, seen);
    }
  }
  for (const item of file.body) {
    const found = item.type === 'ExportAllDeclaration' && findImported(file, item.source, names, seen);
    if (found) return found;
  }
  return undefined;
}

function declarationsIn({ body }: SourceFile): Swc.Node[] {
  return body.map((item) => (item.type === 'ExportDeclaration' ? item.declaration : item));
}

function nameOf(node: Swc.Node): string | undefined {
  const { id, identifier } = node as { id?: Swc.Identifier; identifier?: Swc.Identifier };
  return (id ?? identifier)?.value;
}

/** Ignores a syntax error. It is reported if the file is run, and does not matter if the file only holds types. */
function open(path: string): SourceFile | undefined {
  try {
    if (!parsed.has(path)) parsed.set(path, parseFile(path, readFileSync(path, 'utf8')));
  } catch {
    parsed.set(path, undefined);
  }
  return parsed.get(path);
}
