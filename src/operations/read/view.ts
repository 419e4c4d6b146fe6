/** What a caller is shown of the store's records. */

import type { Catalog } from '../../backend/catalog.js';
import { holdAt } from '../../lifecycle/gates.js';
import { OWN_TAG } from '../../protocol/tags.js';
import { type Attempt, iso, type Operation, type OperationError, WEBHOOK_TASK } from '../../protocol/wire.js';
import type { AttemptRecord, OperationRecord, StreamEntry } from '../../store/store.js';
import { sentText } from '../../task/stored-input.js';
import { type Caller, DEFAULT_TENANT } from '../caller.js';
import { etaOf, progressOf } from './eta.js';

export function viewError(text: string | undefined, caller: Caller): OperationError | undefined {
  if (text === undefined) return undefined;
  const error = JSON.parse(text) as OperationError;
  return caller.admin ? error : { code: error.code, message: error.message };
}

/** `resourceLocation` is left to the protocol, which knows the URL. */
export function viewOperation(record: OperationRecord, caller: Caller, catalog: Catalog): Operation {
  const { outlook, suspended } = record;
  return {
    id: record.id,
    task: record.task,
    tenant: caller.admin && record.tenant !== DEFAULT_TENANT ? record.tenant : undefined,
    parent: record.parent,
    tags: record.tags && shownTags(record.tags),
    status: record.status,
    attempt: record.attempt,
    progress: progressOf(record),
    ahead: record.status === 'queued' ? outlook?.ahead : undefined,
    eta: iso(etaOf(record, catalog)),
    waitsFor: suspended?.waitsFor ?? holdOf(record),
    wakesAt: iso(suspended?.wakeAt),
    position: record.position,
    createdAt: iso(record.createdAt),
    startedAt: iso(record.startedAt),
    finishedAt: iso(record.finishedAt),
    keptUntil: iso(record.keptUntil),
    error: viewError(record.error, caller),
  };
}

function holdOf({ outlook, hold }: OperationRecord): Operation['waitsFor'] {
  const waitsFor = outlook?.waitsFor ?? hold?.waitsFor;
  return waitsFor === 'gate' ? holdAt((outlook?.gate?.name ?? hold?.gate) as string) : waitsFor;
}

function shownTags(tags: string[]): string[] | undefined {
  const shown = tags.filter((tag) => !tag.startsWith(OWN_TAG));
  return shown.length > 0 ? shown : undefined;
}

/** The operation's JSON. If the record has its input, that is spliced in as it was sent, rather than encoded again. */
export function operationJson(operation: Operation, { task, input }: OperationRecord, caller: Caller): string {
  const text = JSON.stringify(operation);
  // A webhook's input holds the original operation's error, whose thrown text is only for admins.
  if (input === undefined || (task === WEBHOOK_TASK && !caller.admin)) return text;
  return `${text.slice(0, -1)},"input":${sentText(input)}}`;
}

export function viewAttempt({ attempt, worker, startedAt, finishedAt, error }: AttemptRecord, caller: Caller): Attempt {
  return {
    attempt,
    worker: caller.admin ? worker : undefined,
    startedAt: iso(startedAt),
    finishedAt: iso(finishedAt),
    error: viewError(error, caller),
  };
}

/** An `Outcome`. A result is JSON text already, and is spliced in rather than encoded again. */
export function outcomeJson({ position, id, status, result, error }: StreamEntry, caller: Caller): string {
  const outcome = result === undefined ? `"error":${JSON.stringify(viewError(error, caller))}` : `"result":${result}`;
  return `{"position":${position},"id":"${id}","status":"${status}",${outcome}}`;
}
