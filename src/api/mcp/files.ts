/** The files of results, as MCP resources. As over REST, a file's link is the only credential that it needs. */
import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { parseLink } from '../../files/layout.js';
import { RaincheckError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/size.js';
import { FILE_URL_PREFIX } from '../../protocol/wire.js';
import type { Session } from '../session.js';
import { type Call, stringParam } from './call.js';

const MAX_LINKS = 100;
/** A whole JSON string that is a file's URL. A quote after a backslash is inside some other string. */
const STORED_URL = new RegExp(
  String.raw`(?<!\\)"${FILE_URL_PREFIX.replaceAll('.', '\\.')}([\da-f-]{36}/[\w-]{32}/[\w.-]{1,100})"`,
  'g',
);
const TEXT_TYPE = /^text\/|[/+](json|xml|x-ndjson|jsonl|yaml|javascript)\s*(;|$)/i;
/** The kinds of image that models take. */
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;

type Contents = { uri: string; mimeType: string } & ({ text: string } | { blob: string });

/** Makes the URLs in a result absolute, and gives a resource link for each of the first that lead to a file. */
export async function withResourceLinks(session: Session, result: string): Promise<{ json: string; links: object[] }> {
  const uris = new Set<string>();
  const json = result.replace(STORED_URL, (_, path: string) => {
    const uri = `${session.baseUrl}/v1/files/${path}`;
    if (uris.size < MAX_LINKS) uris.add(uri);
    return JSON.stringify(uri);
  });
  const links = await Promise.all([...uris].map((uri) => resourceLink(session, uri)));
  return { json, links: links.flat() };
}

/** The name, type and size come from the store, so a caller's text that a handler echoes cannot pose as a file. */
async function resourceLink({ operations }: Session, uri: string): Promise<object[]> {
  try {
    const { name, type, size } = await operations.file(parseLink(uri));
    return [{ type: 'resource_link', uri, name, mimeType: type, size }];
  } catch (error) {
    if (error instanceof RaincheckError && error.code === 'not_found') return [];
    throw error;
  }
}

export async function readResource(call: Call): Promise<object> {
  return { contents: [await readFile(call, stringParam(call, 'uri'))] };
}

/** A file as a tool's content, for the many clients that do not let a model read resources. */
export async function fileContent(call: Call, uri: string): Promise<object> {
  const resource = await readFile(call, uri);
  const { mimeType } = resource;
  if ('text' in resource) return { type: 'text', text: resource.text };
  return IMAGE_TYPE.test(mimeType) ? { type: 'image', data: resource.blob, mimeType } : { type: 'resource', resource };
}

async function readFile({ session, headers, reserve }: Call, uri: string): Promise<Contents> {
  const file = await session.operations.file(parseLink(uri));
  // Base64 and escapes make a message larger than its file.
  const maxBytes = Math.floor(session.gateway.options.maxBodyBytes / 2);
  if (file.size > maxBytes) {
    const cause = `The file has ${formatSize(file.size)}, and a message holds up to ${formatSize(maxBytes)} (half of --max-body).`;
    const fix = headers
      ? 'Download it from its URL, which needs no key.'
      : `Run "raincheck serve" on the same store, and download ${uri.slice(uri.indexOf('/v1/files/'))} from it.`;
    throw new RaincheckError('too_large', `${cause} ${fix}`);
  }
  reserve?.(2 * file.size);
  const bytes = await buffer(file.read());
  const isText = TEXT_TYPE.test(file.type) && isUtf8(bytes);
  return { uri, mimeType: file.type, ...(isText ? { text: bytes.toString() } : { blob: bytes.toString('base64') }) };
}
