/** Compares XML-RPC, in both directions, with Python's `xmlrpc.client` and the expat parser under it. */
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { METHODS } from '#built/api/rpc/methods.js';
import { decodeCall } from '#built/api/xml-rpc/decode.js';
import { encodeValue } from '#built/api/xml-rpc/encode.js';
import { startPython } from '../../rig.mjs';
import { linearTime, outcomeOf, requireClear } from '../checks.mjs';
import { anyOf, damaged, joined } from '../damage.mjs';
import { awkwardText } from '../json-text.mjs';
import { serve } from '../server.mjs';

const INTERNAL_ERROR = -32603;
const ELEMENTS = 'value array data struct member name string int double boolean base64 nil param'.split(' ');
const SCALAR_TOKENS = [...'0139-+.e=:TZA '];
const TOKENS = [
  ...ELEMENTS.flatMap((name) => [`<${name}>`, `</${name}>`, `<${name}/>`]),
  ...['<', '>', '&', '&amp;', '&#13;', '&#0;', '<![CDATA[', ']]>', '<!--', '-->', '<?x?>', ' a="b"', ' ', '\r\n'],
  ...SCALAR_TOKENS,
];

const REFERENCES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
const escaped = (text) => text.replace(/[&<>\r]/g, (char) => REFERENCES[char]);
const numbered = (text) => text.replace(/./gsu, (char) => `&#x${char.codePointAt(0).toString(16)};`);
const inCdata = (text) => `<![CDATA[${text.replace(/\r|>/g, (char) => `]]>${REFERENCES[char]}<![CDATA[`)}]]>`;
const blank = anyOf('', '', ' ', '\r\n\t', '<!-- a -->');

/** Each of these is `{ xml, value }`: a value, in one of the ways that clients write it. */
const text = fc
  .tuple(awkwardText, anyOf(escaped, numbered, inCdata))
  .map(([value, write]) => ({ value, xml: write(value) }));
const typed = (types, contents) =>
  fc.tuple(anyOf(...types), contents).map(([type, { value, xml }]) => ({ value, xml: `<${type}>${xml}</${type}>` }));
const written = (values, write) => values.map((value) => ({ value, xml: write(value) }));
const time = fc.date({ min: new Date('1000-01-01'), max: new Date('9999-01-01'), noInvalidDate: true });
const scalar = fc.oneof(
  text,
  typed(['string'], text),
  typed(['int', 'i4', 'i8', 'ex:i8'], written(fc.maxSafeInteger(), String)),
  typed(['double'], written(fc.double({ min: -1e15, max: 1e15, noNaN: true }), String)),
  typed(['boolean'], written(fc.boolean(), Number)),
  typed(['nil', 'ex:nil'], fc.constant({ value: null, xml: '' })),
  typed(
    ['base64'],
    written(
      fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('base64')),
      (value) => `\n${value}\n`,
    ),
  ),
  typed(
    ['dateTime.iso8601'],
    written(
      time.map((date) => date.toISOString().slice(0, 19)),
      (value) => value.replaceAll('-', ''),
    ),
  ),
);
const listOf = (item) => fc.tuple(fc.array(item, { maxLength: 3 }), blank);
const { value } = fc.letrec((tie) => ({
  value: typed(['value'], fc.oneof({ maxDepth: 3 }, scalar, scalar, tie('array'), tie('struct'))),
  array: listOf(tie('value')).map(([items, gap]) => ({
    value: items.map((item) => item.value),
    xml: `${gap}<array>${gap}<data>${items.map((item) => item.xml).join(gap)}</data></array>${gap}`,
  })),
  struct: listOf(fc.tuple(text, tie('value'))).map(([members, gap]) => ({
    value: Object.fromEntries(members.map(([name, member]) => [name.value, member.value])),
    xml: `<struct>${members.map(([name, { xml }]) => `<member><name>${name.xml}</name>${gap}${xml}</member>`).join(gap)}</struct>`,
  })),
}));

function callOf(method, params, start = '') {
  const list = params.map(({ xml }) => `<param>${xml}</param>`).join('');
  return {
    value: { method, params: params.map((param) => param.value) },
    xml: `${start}<methodCall><methodName>${method}</methodName><params>${list}</params></methodCall>`,
  };
}

const start = anyOf('', '\ufeff', '<?xml version="1.0"?>\n', "<?xml version='1.0' encoding='UTF-8'?>");
const calls = fc.tuple(anyOf('m'), fc.array(value, { maxLength: 2 }), start).map((parts) => callOf(...parts));
const texts = calls.map(({ xml }) => xml);
/** Most damage to a whole call breaks its tags, so this damages only a scalar's text. */
const oddScalars = scalar.chain(({ xml }) => {
  const [, open, content, close] = /^(<[\w.:]+>)?(.*?)(<\/[\w.:]+>)?$/s.exec(xml);
  const inner = joined(open ?? '', damaged(fc.constant(content), SCALAR_TOKENS), close ?? '');
  return inner.map((each) => callOf('m', [{ xml: `<value>${each}</value>` }]).xml);
});
const days = fc.tuple(fc.integer({ min: 10, max: 13 }), fc.integer({ min: 28, max: 32 }));
const oddDays = days.map(([month, day]) => {
  const time = `<dateTime.iso8601>2027${month}${day}T10:00:00</dateTime.iso8601>`;
  return callOf('m', [{ xml: `<value>${time}</value>` }]).xml;
});
const same = (one, other) => assert.equal(JSON.stringify(one), JSON.stringify(other));

function startReader(sandbox) {
  const python = startPython([fileURLToPath(new URL('xml-rpc.py', import.meta.url))], sandbox.defer);
  sandbox.watch(python);
  const lines = createInterface(python.child.stdout)[Symbol.asyncIterator]();
  return async (xml) => {
    python.stdin.write(`${Buffer.from(xml).toString('base64')}\n`);
    return JSON.parse((await lines.next()).value);
  };
}

/** Python gives bytes and times as objects, and checks no time. */
function requireSameValue(ours, theirs) {
  if (typeof ours === 'string' && theirs?.bytes !== undefined)
    return assert.deepEqual(Buffer.from(ours, 'base64'), Buffer.from(theirs.bytes, 'base64'));
  if (typeof ours === 'string' && theirs?.time !== undefined) {
    const [day, figures] = [ours.slice(0, 10), (each) => each.replace(/\D/g, '').slice(0, 14)];
    return assert.deepEqual([figures(ours), day], [figures(theirs.time), new Date(day).toISOString().slice(0, 10)]);
  }
  if (typeof ours !== 'object' || !ours) return same(ours, theirs);
  same(Object.keys(ours), Object.keys(theirs));
  for (const name of Object.keys(ours)) requireSameValue(ours[name], theirs[name]);
}

async function checkDamaged(inPython, xml) {
  const { value: ours } = await outcomeOf(() => decodeCall(Buffer.from(xml)));
  if (!ours) return false;
  // We allow blanks before the declaration.
  const { malformed, call } = await inPython(xml.trimStart());
  // Expat knows only the names of XML's fourth edition.
  if (!/<[^>]*[^\0-~]/.test(xml)) assert.equal(malformed, undefined);
  if (call) requireSameValue(ours, { ...call, method: call.method.trim() });
  return true;
}

async function checkAnswer(api, inPython, xml) {
  const { status, text: answer } = await api.send('/RPC2', xml, { 'content-type': 'text/xml' });
  const { call, fault } = await inPython(answer);
  assert.ok(status === 200 && (call ?? fault), `Python cannot read the answer: ${status} ${answer}`);
  assert.doesNotMatch(answer, new RegExp(`faultCode</name><value><int>${INTERNAL_ERROR}`));
  if (fault) requireClear(fault[1]);
  return !fault;
}

export async function xmlRpc(sandbox, options) {
  const api = (await serve(sandbox, options)).as('ACME');
  const inPython = startReader(sandbox);
  const id = await api.submit('echo');
  await api.ended(id);
  const plain = (values) => written(values, (each) => encodeValue(each, false));
  const names = 'task cron limit cursor status delay at ttl operation tags priority since fresh methodName params';
  const settings = fc.dictionary(anyOf(...names.split(' ')), fc.oneof(anyOf('echo', '1s', 1), fc.jsonValue()), {
    maxKeys: 2,
  });
  // Only the id of an operation that has ended is given, so no call waits.
  const param = fc.oneof(plain(anyOf('echo', id, 1)), plain(settings), value);
  const method = anyOf(...Object.keys(METHODS).filter((name) => name !== 'operations.delete'), 'system.multicall');
  const real = fc.tuple(method, fc.array(param, { maxLength: 3 })).map((parts) => callOf(...parts).xml);
  const submits = fc.tuple(plain(anyOf('echo')), value).map((params) => callOf('operations.submit', params).xml);
  const data = fc.oneof(fc.jsonValue({ stringUnit: awkwardText }), fc.double({ noNaN: true, noDefaultInfinity: true }));
  return {
    'any spelling of a call gives its values': [
      calls,
      (call) => same(decodeCall(Buffer.from(call.xml)), call.value) ?? true,
    ],
    'a damaged call is refused, or read as Python reads it': [
      fc.oneof(damaged(texts, TOKENS), oddScalars, oddDays),
      (xml) => checkDamaged(inPython, xml),
    ],
    'Python and we read back what we write': [
      data,
      async (sent) => {
        const { xml } = callOf('m', [{ xml: encodeValue(sent, true) }]);
        for (const { params } of [(await inPython(xml)).call, decodeCall(Buffer.from(xml))]) same(params, [sent]);
        return true;
      },
    ],
    'a server answers any call with a value or a clear fault': [
      fc.oneof(real, real, submits, damaged(real, TOKENS)),
      (xml) => checkAnswer(api, inPython, xml),
    ],
    'linear time': linearTime(texts, TOKENS, (xml) => decodeCall(Buffer.from(xml))),
  };
}
