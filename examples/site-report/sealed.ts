/** A child's result can be read by whoever submitted the report, so what holds client addresses is encrypted. */
import { createCipheriv, createDecipheriv, createHash, randomBytes, randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { TaskError } from 'raincheck';

const SECRET_FILE = '.raincheck/site-report.secret';
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Compresses and encrypts a JSON value, as base64. */
export async function seal(value: unknown): Promise<string> {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', await key(), iv);
  const encrypted = Buffer.concat([cipher.update(await promisify(gzip)(JSON.stringify(value))), cipher.final()]);
  return Buffer.concat([iv, cipher.getAuthTag(), encrypted]).toString('base64');
}

export async function unseal<Value>(sealed: string): Promise<Value> {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv('aes-256-gcm', await key(), bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
  const compressed = decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES));
  try {
    decipher.final();
  } catch {
    const fix = 'Give every worker the same SITE_REPORT_SECRET, and submit again.';
    throw new TaskError('different_secrets', `A log was read by a worker that has another secret. ${fix}`);
  }
  return JSON.parse((await promisify(gunzip)(compressed)).toString());
}

async function key(): Promise<Buffer> {
  return createHash('sha256')
    .update(process.env.SITE_REPORT_SECRET || (await machineSecret()))
    .digest();
}

/** If several processes make the file at once, the first link wins, and all of them read that one. */
async function machineSecret(): Promise<Buffer> {
  const known = await readFile(SECRET_FILE).catch(() => undefined);
  if (known) return known;
  const draft = `${SECRET_FILE}.${randomUUID()}`;
  await mkdir(dirname(SECRET_FILE), { recursive: true });
  await writeFile(draft, randomBytes(32), { mode: 0o600 });
  await link(draft, SECRET_FILE).catch(() => undefined);
  await rm(draft);
  return readFile(SECRET_FILE);
}
