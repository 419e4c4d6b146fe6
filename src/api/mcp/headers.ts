/** A proxy may route or authorise by the headers that mirror a request, so they must agree with its body. */
import type { IncomingHttpHeaders } from 'node:http';
import { quote } from '../../protocol/suggest.js';
import { HEADER_MISMATCH, ProtocolFault } from './faults.js';
import { type Message, stringIn } from './read.js';

/** The parameter that `Mcp-Name` mirrors, by method. */
const NAMED_BY = new Map([
  ['tools/call', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

export function requireMirrored(headers: IncomingHttpHeaders, { method = '', params }: Message, version: string): void {
  const name = stringIn(params.get(NAMED_BY.get(method) ?? ''));
  const mirrored = { 'MCP-Protocol-Version': version, 'Mcp-Method': method, 'Mcp-Name': name };
  for (const [header, expected] of Object.entries(mirrored)) {
    const sent = headers[header.toLowerCase()] as string | undefined;
    if (expected === undefined || (sent !== undefined && decoded(sent) === expected)) continue;
    const cause = sent === undefined ? 'is missing' : `is ${quote(sent)}`;
    throw new ProtocolFault(HEADER_MISMATCH, `The header ${header} ${cause}. Send ${quote(expected)}, as in the body.`);
  }
}

function decoded(value: string): string {
  const base64 = /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  return base64 === undefined ? value : Buffer.from(base64, 'base64').toString();
}
