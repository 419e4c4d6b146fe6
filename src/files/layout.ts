/**
 * Where files are kept. Each attempt has its own folder, so a superseded one can touch no other's. So has each submit
 * with uploads. That folder is filled before the operation's id is known, so it has a random name, which the operation
 * lists among its attempts' fences. These names are a stored format.
 */
import { randomBytes } from 'node:crypto';
import { FILE_URL_PREFIX, type FileLink } from '../protocol/wire.js';

export const LONGEST_FILE_NAME = 255;
const UPLOAD_FENCE = 'upload-';

export interface AttemptFolder {
  id: string;
  fence: string;
}

/** One file, as its operation records it. */
export interface StoredFile {
  token: string;
  name: string;
  type: string;
  size: number;
}

export function newUploadFence(): string {
  return UPLOAD_FENCE + crypto.randomUUID();
}

export function isUploadFence(fence: string): boolean {
  return fence.startsWith(UPLOAD_FENCE);
}

export function folderName({ id, fence }: AttemptFolder): string {
  return isUploadFence(fence) ? fence : `${id}.${fence}`;
}

/** The name of a status record about a folder. */
export function recordName({ id, fence }: AttemptFolder): string {
  return `${id}.${fence}`;
}

export function folderKey(store: string, attempt: AttemptFolder): string {
  return `${store}/${folderName(attempt)}`;
}

export function parseRecordName(name: string): AttemptFolder {
  const [id = '', fence = ''] = name.split('.');
  return { id, fence };
}

/** An upload goes by its name in the task, which does not change when a repeat sends the same file again. */
export function uploadKey(store: string, fence: string, name: string): string {
  return `${store}/${fence}/${Buffer.from(name).toString('hex')}`;
}

export function newFileToken(): string {
  return randomBytes(24).toString('base64url');
}

export function isFileToken(text: string): boolean {
  return /^[\w-]{32}$/.test(text);
}

export function isMediaType(text: string): boolean {
  return /^[\w.+-]+\/[\w.+-]+(\s*;[ -~]{1,200})?$/.test(text);
}

export function linkTo(id: string, { token, name, type, size }: StoredFile): FileLink {
  return { name, type, size, url: `${FILE_URL_PREFIX}${id}/${token}/${urlName(name)}` };
}

/** What a link's URL says of its file. */
export interface FileAddress {
  id: string;
  token: string;
  name: string;
}

/** The URL may be as it was stored, or made absolute. Only its path is read, and nothing is ever fetched from it. */
export function parseLink(link: FileLink | string): FileAddress | undefined {
  const url = String(typeof link === 'string' ? link : link?.url);
  const [, id, token, name] = /\/v1\/files\/([^/]+)\/([^/]+)\/([^/?#]+)(?:[?#]|$)/.exec(url) ?? [];
  return id && token && name ? { id, token, name } : undefined;
}

/** The last part of a file's URL: its name, as far as that is safe in a path, a shell and `curl -O`. */
export function urlName(name: string): string {
  return name
    .replace(/[^\w.-]+/g, '_')
    .slice(-100)
    .replace(/^[.-]/, '_');
}
