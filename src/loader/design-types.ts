/**
 * `emitDecoratorMetadata` records the class behind each decorated type, such as `String` for a string enum or for an
 * alias in another file. swc sees one file at a time, so such types are first rewritten as keywords that it knows.
 */
import type * as Swc from '@swc/core';
import { findConstant, findDeclaration, parseFile, type SourceFile } from './declarations.js';
import type { CompilerOptions } from './tsconfig.js';

/** Undefined stands for a class, or for a name that was not found. Both are resolved at run time. */
type Form =
  'string' | 'number' | 'boolean' | 'bigint' | 'symbol' | 'any[]' | 'Function' | 'object' | 'void' | undefined;

/** `text` takes the place of the span. */
interface Edit {
  start: number;
  end: number;
  text: string;
}

const BY_KEYWORD: Partial<Record<Swc.TsKeywordTypeKind, Form>> = {
  string: 'string',
  number: 'number',
  boolean: 'boolean',
  bigint: 'bigint',
  symbol: 'symbol',
  void: 'void',
  undefined: 'void',
  null: 'void',
  never: 'void',
};
const BY_SYNTAX: Record<string, Form> = {
  StringLiteral: 'string',
  TemplateLiteral: 'string',
  NumericLiteral: 'number',
  BooleanLiteral: 'boolean',
  BigIntLiteral: 'bigint',
  TsArrayType: 'any[]',
  TsTupleType: 'any[]',
  TsFunctionType: 'Function',
  TsConstructorType: 'Function',
};
const DEEPEST_ALIAS = 32;

export function spellOutDesignTypes(path: string, source: string, options: CompilerOptions): string {
  if (!/@[\w$(]/.test(source)) return source;
  const file = parseFile(path, source);
  const keepsNull = options.strictNullChecks ?? options.strict ?? false;
  // swc's spans count bytes, from 1.
  const bytes = Buffer.from(source);
  const textOf = ({ start, end }: Swc.Span | Edit): string => bytes.toString('utf8', start - 1, end - 1);
  const edits = decoratedTypes(file.body, false).map((node) => {
    if ('text' in node) return { ...node, text: textOf(node).replace(/[^\n]/g, ' ') + node.text };
    return { ...node.span, text: rewritten(node, file, keepsNull, textOf) };
  });
  let spelled = '';
  let at = 0;
  for (const { start, end, text } of edits.sort((one, other) => one.start - other.start)) {
    if (text === undefined) continue;
    spelled += bytes.toString('utf8', at, start - 1) + text;
    at = end - 1;
  }
  return spelled + bytes.toString('utf8', at);
}

/** Keeps the line breaks, and the length where possible, so that the source map stays right. */
function rewritten(
  type: Swc.TsType,
  file: SourceFile,
  keepsNull: boolean,
  textOf: (span: Swc.Span) => string,
): string | undefined {
  const members = type.type === 'TsUnionType' ? type.types.filter((each) => isSignificant(each, keepsNull)) : [];
  const form =
    formOf(type, file, keepsNull, 0) ?? (members.length === 1 ? textOf(members[0]?.span as Swc.Span) : undefined);
  if (form === undefined || type.type === 'TsKeywordType') return undefined;
  const blank = textOf(type.span).replace(/[^\n]/g, ' ');
  // The breaks come first, since none may come between a field's type and its `=`, or within a `=>`.
  return blank.replace(/ *$/, (last) => form.replaceAll('\n', ' ').padEnd(last.length));
}

/** The annotations of the members and parameters of each class that has a decorator, and edits where one is missing. */
function decoratedTypes(node: unknown, inClass: boolean): (Swc.TsType | Edit)[] {
  if (typeof node !== 'object' || node === null) return [];
  const { type, typeAnnotation } = node as Swc.TsTypeAnnotation | { type: string; typeAnnotation?: undefined };
  if (type === 'TsTypeAnnotation') return inClass && typeAnnotation ? [typeAnnotation] : [];
  const field = node as Swc.ClassProperty;
  if (type === 'ClassProperty' && !typeAnnotation && field.decorators?.length)
    return [objectAt(field.key.span.end + Number(field.isOptional))];
  if (inClass && type === 'RestElement') return restType(node as Swc.RestElement);
  const { left } = node as Swc.AssignmentPattern;
  const hasDefault = inClass && type === 'AssignmentPattern' && left.type === 'Identifier';
  if (hasDefault && !('typeAnnotation' in left && left.typeAnnotation)) return [objectAt(left.span.end)];
  const isClass = type === 'ClassDeclaration' || type === 'ClassExpression';
  const within = isClass ? JSON.stringify(node).includes('"type":"Decorator"') : inClass;
  return Object.entries(node).flatMap(([key, child]) => {
    const isCode = ['stmts', 'value', 'elements', 'properties', 'right', 'decorators', 'superClass'].includes(key);
    return decoratedTypes(child, within && !isCode);
  });
}

function objectAt(place: number): Edit {
  return { start: place, end: place, text: ':object' };
}

/** For a rest parameter, `tsc` records the class of one element. So the array type around it is removed. */
function restType({ span, typeAnnotation }: Swc.RestElement): (Swc.TsType | Edit)[] {
  const list = typeAnnotation?.typeAnnotation;
  if (!list) return [objectAt(span.end)];
  const given = list.type === 'TsTypeReference' ? list.typeParams?.params : undefined;
  const [element, another] = list.type === 'TsArrayType' ? [list.elemType] : (given ?? []);
  const { start, end } = list.span;
  if (!element || another) return [{ start, end, text: 'object' }];
  return [{ start, end: element.span.start, text: '' }, element, { start: element.span.end, end, text: '' }];
}

function formOf(type: Swc.TsType, file: SourceFile, keepsNull: boolean, depth: number): Form {
  const of = (inner: Swc.TsType): Form => formOf(inner, file, keepsNull, depth);
  switch (type.type) {
    case 'TsKeywordType':
      return BY_KEYWORD[type.kind] ?? 'object';
    case 'TsLiteralType':
      return BY_SYNTAX[type.literal.type];
    case 'TsParenthesizedType':
      return of(type.typeAnnotation);
    case 'TsTypeOperator':
      if (type.op === 'readonly') return of(type.typeAnnotation);
      return type.op === 'keyof' && depth > 0 ? 'string' : undefined;
    case 'TsIndexedAccessType':
      return depth > 0 ? formOfConstants(type.objectType, file) : undefined;
    case 'TsUnionType': {
      const forms = new Set(type.types.filter((each) => isSignificant(each, keepsNull)).map(of));
      return forms.size === 1 ? [...forms][0] : forms.size === 0 ? 'void' : 'object';
    }
    case 'TsIntersectionType':
      // A branded type is its primitive.
      return depth > 0 ? type.types.map(of).find((form) => form && form !== 'object') : undefined;
    case 'TsTypeReference':
      return depth < DEEPEST_ALIAS ? formOfName(namesOf(type.typeName), file, keepsNull, depth) : undefined;
    default:
      return BY_SYNTAX[type.type];
  }
}

function formOfName(names: string[], from: SourceFile, keepsNull: boolean, depth: number): Form {
  const { file, declaration } = findDeclaration(from, names, new Set()) ?? {};
  if (!file || !declaration) return /^(Readonly)?Array$/.test(names.join()) ? 'any[]' : undefined;
  if (declaration.type === 'ClassDeclaration') return undefined;
  if (declaration.type === 'TsInterfaceDeclaration') return 'object';
  if (declaration.type === 'TsEnumDeclaration') {
    const formOfMember = ({ init }: Swc.TsEnumMember): Form => {
      if (init?.type !== 'MemberExpression') return BY_SYNTAX[init?.type ?? ''] === 'string' ? 'string' : 'number';
      const isOtherEnum = init.object.type === 'Identifier' && init.object.value !== declaration.id.value;
      const other = (init.object as Swc.Identifier).value;
      return isOtherEnum && depth < DEEPEST_ALIAS ? formOfName([other], file, keepsNull, depth + 1) : undefined;
    };
    const forms = new Set(declaration.members.map(formOfMember).filter(Boolean));
    return forms.size > 1 ? 'object' : ([...forms][0] ?? 'number');
  }
  const aliased = declaration.typeAnnotation;
  const form = formOf(aliased, file, keepsNull, depth + 1);
  // `(typeof Role)[keyof typeof Role]` needs the type checker, so `designType` works it out at run time.
  return form ?? (aliased.type === 'TsIndexedAccessType' ? undefined : 'object');
}

/** For `(typeof ROLES)[number]` and its like, where the constants are written out in the same file. */
function formOfConstants(type: Swc.TsType, file: SourceFile): Form {
  if (type.type === 'TsParenthesizedType') return formOfConstants(type.typeAnnotation, file);
  if (type.type !== 'TsTypeQuery' || type.exprName.type !== 'Identifier') return undefined;
  const given = findConstant(file, type.exprName.value);
  const value = given?.type === 'TsConstAssertion' ? given.expression : given;
  const members =
    value?.type === 'ArrayExpression'
      ? value.elements.map((element) => element?.expression)
      : value?.type === 'ObjectExpression'
        ? value.properties.map((property) => (property.type === 'KeyValueProperty' ? property.value : undefined))
        : [];
  const forms = new Set(members.map((member) => BY_SYNTAX[member?.type ?? '']));
  return forms.size === 1 ? [...forms][0] : undefined;
}

function isSignificant(member: Swc.TsType, keepsNull: boolean): boolean {
  if (member.type !== 'TsKeywordType') return true;
  return member.kind !== 'never' && (keepsNull || (member.kind !== 'null' && member.kind !== 'undefined'));
}

function namesOf(name: Swc.TsEntityName): string[] {
  return name.type === 'Identifier' ? [name.value] : [...namesOf(name.left), name.right.value];
}
