/**
 * Local stand-ins for a payment provider and a mail service: no money moves, and no mail is sent. Like the real ones,
 * they outlive the worker, and answer a repeated idempotency key with the first answer. Each effect is one JSON file.
 */
import { createHash, randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

interface Receipt {
  id: string;
}

export const payments = {
  charge: (request: { email: string; cents: number }, idempotencyKey: string): Promise<Receipt> =>
    recordOnce('charge', request, idempotencyKey),
  refund: (request: { charge: string }, idempotencyKey: string): Promise<Receipt> =>
    recordOnce('refund', request, idempotencyKey),
};

export const mail = {
  send: (request: { to: string; subject: string }, idempotencyKey: string): Promise<Receipt> =>
    recordOnce('mail', request, idempotencyKey),
};

async function recordOnce(kind: string, request: object, idempotencyKey: string): Promise<Receipt> {
  const folder = process.env.ORDERS_RECORDS || '.raincheck/orders';
  const path = join(folder, `${kind}-${createHash('sha256').update(idempotencyKey).digest('hex')}.json`);
  const id = `${kind}_${randomUUID()}`;
  const draft = join(folder, `.${id}`);
  await mkdir(folder, { recursive: true });
  await writeFile(draft, `${JSON.stringify({ id, ...request })}\n`);
  try {
    // A link appears whole or not at all, and never replaces a file, so the first request wins.
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    await rm(draft);
  }
  return { id: JSON.parse(await readFile(path, 'utf8')).id };
}
