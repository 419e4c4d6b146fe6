import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Backend } from '../../backend/backend.js';
import { invalid } from '../../protocol/errors.js';
import { quote, suggest } from '../../protocol/suggest.js';
import { STATUSES, type Status, WEBHOOK_TASK } from '../../protocol/wire.js';
import type { ListQuery, OperationRecord, Page } from '../../store/store.js';
import type { Caller } from '../caller.js';

export const MAX_PAGE = 1000;

export interface ListFilter {
  task?: string;
  status?: string;
  code?: string;
  limit?: number;
  cursor?: string;
}

/** Returns a page, newest first. Every page but the last is full. */
export async function listOperations(backend: Backend, caller: Caller, filter: ListFilter): Promise<Page> {
  const query = await toQuery(backend, caller, filter);
  const operations: OperationRecord[] = [];
  for (let { cursor } = query; ; await nextTurn()) {
    const page = await backend.store.list({ ...query, cursor, limit: query.limit - operations.length });
    operations.push(...page.operations);
    cursor = page.next;
    if (cursor === undefined || operations.length >= query.limit) return { operations, next: cursor };
  }
}

export async function toQuery(backend: Backend, caller: Caller, filter: ListFilter): Promise<ListQuery> {
  const { task, status, code, limit = 50, cursor } = filter;
  if (status !== undefined && !STATUSES.includes(status as Status)) {
    throw invalid(`There is no status ${quote(status)}. ${suggest(status, STATUSES)}`);
  }
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) {
    throw invalid(`${quote(cursor)} is not a cursor. Pass the "next" of the page before.`);
  }
  const tenant = caller.admin ? undefined : caller.tenant;
  if (task !== undefined) await requireTask(backend, task);
  return {
    tenant,
    task,
    status: status as Status,
    code: code === undefined ? undefined : JSON.stringify(code),
    limit: pageSize(limit),
    cursor,
  };
}

/** A limit past the largest page gets the largest page. */
export function pageSize(limit: number): number {
  if (Number.isInteger(limit) && limit >= 1) return Math.min(limit, MAX_PAGE);
  throw invalid(`The limit must be a whole number from 1 to ${MAX_PAGE}.`);
}

/** Rejects a mistyped name, which would list nothing. A task that is no longer served passes if it has operations. */
export async function requireTask({ catalog, store }: Backend, task: string): Promise<void> {
  if (catalog.terms.has(task) || task === WEBHOOK_TASK) return;
  const stored = /^[\w.:-]{1,100}$/.test(task) && (await store.list({ task, limit: 1 })).operations.length > 0;
  if (!stored) catalog.find(task);
}
