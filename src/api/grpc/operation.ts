/** Converts an operation to a `google.longrunning.Operation`. */
import { hasEnded, type Operation } from '../../protocol/wire.js';
import { pack } from './schema.js';
import { failureStatus, toWellFormed } from './status.js';
import { toValue } from './value.js';

const NAME_PREFIX = 'operations/';

/** Accepts `operations/{id}` or a bare id. */
export function idOf({ name = '' }: { name?: string }): string {
  return name.startsWith(NAME_PREFIX) ? name.slice(NAME_PREFIX.length) : name;
}

/** `result` is JSON text. */
export function toLongRunning(operation: Operation, result?: string): object {
  const { id, task, status, attempt, progress, ahead, position } = operation;
  const metadata = {
    id,
    task,
    status,
    attempt,
    ahead,
    position,
    progress: progress && { ...progress, message: toWellFormed(progress.message ?? '') },
    eta: timestamp(operation.eta),
    parent: operation.parent,
    tags: operation.tags,
    tenant: operation.tenant,
    waits_for: operation.waitsFor,
    wakes_at: timestamp(operation.wakesAt),
    created_at: timestamp(operation.createdAt),
    started_at: timestamp(operation.startedAt),
    finished_at: timestamp(operation.finishedAt),
    kept_until: timestamp(operation.keptUntil),
    resource_location: operation.resourceLocation,
  };
  return {
    name: NAME_PREFIX + id,
    metadata: pack('raincheck.v1.OperationMetadata', metadata),
    done: hasEnded(status),
    error: hasEnded(status) ? failureStatus(operation) : undefined,
    response: result === undefined ? undefined : pack('google.protobuf.Value', toValue(JSON.parse(result))),
  };
}

/** Rounds up, so that nothing starts early. */
export function dateOf({ seconds = 0, nanos = 0 }: { seconds?: number; nanos?: number }): Date {
  return new Date(seconds * 1000 + Math.ceil(nanos / 1e6));
}

export function timestamp(iso: string | undefined): object | undefined {
  if (iso === undefined) return undefined;
  const ms = Date.parse(iso);
  return { seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 };
}
