import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RaincheckError } from '../../protocol/errors.js';
import { decodeCall } from './decode.js';
import { encodeValue } from './encode.js';

const call = (value: string) =>
  `<methodCall><methodName>m</methodName><params><param>${value}</param></params></methodCall>`;
const read = (value: string) => decodeCall(Buffer.from(call(value))).params[0];
const markup = fc.constantFrom(
  '<',
  '>',
  '&',
  '&amp;',
  ']]>',
  '\r',
  '\n',
  '\r\n',
  '\t',
  ' ',
  '"',
  'é',
  '\u{1f327}',
  '__proto__',
);

test('any JSON value reads back as it was written', () => {
  fc.assert(
    fc.property(
      fc.jsonValue({ stringUnit: markup }),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.maxSafeInteger(),
      (...values) => {
        expect(JSON.stringify(read(encodeValue(values, true)))).toBe(JSON.stringify(values));
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test('a damaged call is read or refused, and nothing else is thrown', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.nat(), fc.nat(), fc.nat(), (value, ...cuts) => {
      const tags = call(encodeValue(value, false)).split(/(?=<)/);
      const [from, to, extra] = cuts.map((cut) => cut % tags.length);
      try {
        expect(decodeCall(Buffer.from(tags.toSpliced(from, to % 4, tags[extra]).join('')))).toHaveProperty('method');
      } catch (error) {
        expect(error).toBeInstanceOf(RaincheckError);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['<value> bare </value>', ' bare '],
  ['<value/>', ''],
  ['<value>\n <i4> +7 </i4>\n</value>', 7],
  ['<value><ex:nil/></value>', null],
  ['<value><string><![CDATA[<a>]]>&#233;</string></value>', '<a>é'],
  ['<value><base64>\naGk=\n</base64></value>', 'aGk='],
  ['<value><dateTime.iso8601>20260105T10:00:00</dateTime.iso8601></value>', '2026-01-05T10:00:00'],
  ['<value><dateTime.iso8601>20260105T100000+0530</dateTime.iso8601></value>', '2026-01-05T10:00:00+05:30'],
])('%j is %j', (xml, value) => expect(read(xml)).toBe(value));

test.each([
  [call('<value><i8>9007199254740993</i8></value>'), 'Send it as a string'],
  [call('<value><double>inf</double></value>'), 'not a valid <double>'],
  [call('<value><dateTime.iso8601>20270230T10:00:00</dateTime.iso8601></value>'), 'not a valid <dateTime'],
  [call('<value><int>1</int><string/></value>'), 'does not belong'],
  [call('<value><struct><member><name>a</name></member></struct></value>'), 'has no <value>'],
  [call('<value><constructor/></value>'), 'does not belong'],
  [call('<value>&own;</value>'), 'undefined entity'],
  [`<!DOCTYPE a [<!ENTITY own "x">]>${call('<value/>')}`, 'DOCTYPE'],
  [`<?xml version="1.0" encoding="latin1"?>${call('<value>é</value>')}`, 'not UTF-8'],
  [call('<value><array><data>'.repeat(10_000)), 'nested more than 128'],
  ['', 'cannot be read as XML'],
])('call %# is refused', (xml, cause) => expect(() => decodeCall(Buffer.from(xml))).toThrow(cause));

test.each(['\0', '\x1b', '\ud800', '\uffff'])('%j cannot be carried', (char) => {
  expect(() => encodeValue({ [char]: 1 }, true)).toThrow('REST or JSON-RPC');
  expect(read(encodeValue(`a${char}`, false))).toBe('a\ufffd');
});

test('a result that is too deep to write is said to be so', () => {
  expect(() => encodeValue(JSON.parse(`${'['.repeat(5000)}${']'.repeat(5000)}`), true)).toThrow('REST or JSON-RPC');
});
