/** The input of a follow-up. A store writes it when the cause ends, so it is a stored format. */
import { iso, type Operation, type OperationError } from '../protocol/wire.js';

/** What a follow-up knows of its cause from the start. */
export interface Subject {
  tenant: string;
  task: string;
  stream?: string;
  key?: string;
}

export interface FollowUpInput<Address = unknown> {
  to: Subject & Address;
  cause: Cause;
}

/** The operation as it ended. What it does not have is null or left out. */
export interface Cause {
  id: string;
  status: 'succeeded' | 'failed' | 'canceled';
  attempt: number;
  position?: number | null;
  createdAt: number;
  startedAt?: number | null;
  finishedAt: number;
  keptUntil?: number | null;
  error?: OperationError | null;
  result?: unknown;
}

/** The operation as it ended, as an admin sees it. */
export function viewCause({ to, cause }: FollowUpInput): Operation {
  return {
    id: cause.id,
    task: to.task,
    status: cause.status,
    attempt: cause.attempt,
    position: cause.position ?? undefined,
    createdAt: iso(cause.createdAt),
    startedAt: iso(cause.startedAt),
    finishedAt: iso(cause.finishedAt),
    keptUntil: iso(cause.keptUntil),
    error: cause.error ?? undefined,
  };
}
