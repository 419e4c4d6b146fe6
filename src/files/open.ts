import { resolve } from 'node:path';
import { SetupError } from '../protocol/errors.js';
import { diskFiles } from './disk.js';
import type { Files } from './files.js';

/** Opens the location and checks it, so that a server or worker fails at its start if it cannot store files. */
export async function openFiles(location: string, maxFileBytes?: number): Promise<Files> {
  const files = await filesAt(location, maxFileBytes);
  await files.check();
  return files;
}

/**
 * Opens the location with no check, for a handler process. On S3, `maxFileBytes` sets the size of an upload's parts,
 * and is needed for a file of more than 78 GiB.
 */
export async function filesAt(location: string, maxFileBytes = 0): Promise<Files> {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(location)?.[1];
  // A mistyped S3 URL must not become a folder named `s3:`.
  if (/^s3:/i.test(location)) return (await import('./s3/index.js')).s3Files(location, maxFileBytes);
  if (scheme) throw new SetupError(`--files cannot be a ${scheme}:// URL. Give a folder, or s3://bucket/prefix.`);
  return diskFiles(resolve(location));
}
