/** Reads a `methodCall`. Each element becomes its value as it closes, so nothing recurses and no tree is kept. */
import { isAscii } from 'node:buffer';
import { SaxesParser } from 'saxes';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import { decodeText, MAX_DEPTH } from '../../protocol/json.js';
import { quote } from '../../protocol/suggest.js';
import { Fault, INVALID_REQUEST, PARSE_ERROR } from '../rpc/fault.js';
import { isScalar, readScalar } from './scalars.js';

/** Each level of JSON takes three elements. The extra levels are for a multicall around the value. */
const MAX_ELEMENT_DEPTH = 3 * (MAX_DEPTH + 5);

/** What each element may hold. A `value` may also hold a scalar. */
const CHILDREN = new Map([
  ['', ['methodCall']],
  ['methodCall', ['methodName', 'params']],
  ['params', ['param']],
  ['param', ['value']],
  ['value', ['array', 'struct']],
  ['array', ['data']],
  ['data', ['value']],
  ['struct', ['member']],
  ['member', ['name', 'value']],
]);
const LISTS = ['params', 'data', 'struct'];

export interface MethodCall {
  method: string;
  params: unknown[];
}

interface Element {
  name: string;
  text: string;
  /** The values of its children. `names` has their element names, unless this element is a list. */
  values: unknown[];
  names: string[];
}

export function decodeCall(bytes: Uint8Array): MethodCall {
  const root: Element = { name: '', text: '', values: [], names: [] };
  const open = [root];
  const innermost = (): Element => open.at(-1) as Element;
  const parser = new SaxesParser();
  parser.on('xmldecl', ({ encoding = 'utf-8' }) => {
    if (!/^utf-?8$/i.test(encoding) && !isAscii(bytes)) throw new Error(`it is in ${quote(encoding)}, not UTF-8`);
  });
  parser.on('doctype', () => {
    throw new Error('it has a DOCTYPE, which is never read');
  });
  parser.on('opentag', ({ name }) => {
    if (open.length > MAX_ELEMENT_DEPTH) throw invalidCall(`The values are nested more than ${MAX_DEPTH} levels deep`);
    // Apache's extensions come as ex:nil and ex:i8.
    open.push(openElement(innermost(), name.replace(/^ex:/, '')));
  });
  for (const event of ['text', 'cdata'] as const) {
    parser.on(event, (text) => {
      innermost().text += text;
    });
  }
  parser.on('closetag', () => {
    const value = contentOf(open.pop() as Element);
    innermost().values.push(value);
  });

  const xml = decodeText(bytes);
  try {
    // Hand-written requests often have a blank line before the XML declaration.
    parser.write(xml.trimStart()).close();
  } catch (error) {
    if (error instanceof RaincheckError) throw error;
    const cause = messageOf(error).slice(0, 200);
    throw new Fault(PARSE_ERROR, `The body cannot be read as XML (${cause}). Send a <methodCall>.`);
  }
  return root.values[0] as MethodCall;
}

function openElement(parent: Element, name: string): Element {
  const isAllowed = CHILDREN.get(parent.name)?.includes(name) || (parent.name === 'value' && isScalar(name));
  const isRepeated = parent.name === 'value' ? parent.names.length > 0 : parent.names.includes(name);
  if (!isAllowed || isRepeated) {
    const place = parent.name ? `there in <${parent.name}>` : 'at the top';
    throw invalidCall(`The element ${quote(name)} does not belong ${place}`);
  }
  if (!LISTS.includes(parent.name)) parent.names.push(name);
  return { name, text: '', values: [], names: [] };
}

function contentOf({ name, text, values, names }: Element): unknown {
  if (isScalar(name)) return readScalar(name, text);
  if (!CHILDREN.has(name) || (name === 'value' && values.length === 0)) return text;
  if (text.trim() !== '') throw invalidCall(`The text ${quote(text.trim())} does not belong in <${name}>`);
  const child = (wanted: string): unknown => {
    if (!names.includes(wanted)) throw invalidCall(`A <${name}> has no <${wanted}>`);
    return values[names.indexOf(wanted)];
  };
  switch (name) {
    case 'methodCall':
      return { method: `${child('methodName')}`.trim(), params: names.includes('params') ? child('params') : [] };
    case 'param':
      return child('value');
    case 'value':
      return values[0];
    case 'array':
      return child('data');
    case 'member':
      return [child('name'), child('value')];
    case 'struct':
      return Object.fromEntries(values as [string, unknown][]);
    default:
      return values;
  }
}

function invalidCall(cause: string): Fault {
  return new Fault(INVALID_REQUEST, `${cause}. Correct the <methodCall>.`);
}
