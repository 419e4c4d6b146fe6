/** The text by which a remote worker names an attempt. Its tenant, task and policy are always read from the store. */
import { isUploadFence } from '../files/layout.js';
import { isId } from '../lifecycle/ids.js';
import { shortLease } from '../protocol/work.js';
import type { Claimed, Lease, OperationRecord, Store } from '../store/store.js';

/** What a claim knew, and an operation's record does not show. */
export interface RemoteLease extends Lease {
  failures: number;
  uncharged: number;
  hasJournal: boolean;
  hasOutput: boolean;
}

/** An attempt whose lease holds. */
export type HeldAttempt = RemoteLease & OperationRecord & { fence: string };

export function leaseText(claimed: Claimed): string {
  const { failures, uncharged = 0, hasJournal, hasOutput } = claimed;
  return [shortLease(claimed), failures, uncharged, hasJournal ? 1 : 0, hasOutput ? 1 : 0].join('.');
}

/** It also reads a `shortLease`. */
export function parseLease(text: string): RemoteLease {
  const [id = '', fence = '', ...rest] = text.split('.');
  const [failures = 0, uncharged = 0, hasJournal, hasOutput] = rest.map(Number);
  return { id, fence, failures, uncharged, hasJournal: hasJournal === 1, hasOutput: hasOutput === 1 };
}

export function isLease(text: string): boolean {
  const [, id = '', fence = ''] = /^([^.]+)\.([^.]+)(?:(?:\.\d{1,15}){4})?$/.exec(text) ?? [];
  return isId(id) && isFence(fence);
}

/** A fence names a folder, so nothing else may pass for one. */
export function isFence(text: string): boolean {
  return /^\d{1,15}-[a-z\d-]{1,80}$/i.test(text) && !isUploadFence(text);
}

/** Undefined if the lease is lost, or its operation was canceled. */
export async function findHeld<Named extends Lease>(
  store: Store,
  lease: Named,
): Promise<(OperationRecord & Named) | undefined> {
  const [record] = await store.get([lease.id]);
  return record?.status === 'running' && record.fence === lease.fence ? { ...record, ...lease } : undefined;
}
