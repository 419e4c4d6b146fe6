/** Formats operations for the terminal. */
import type { Attempt, Operation, OperationError, Progress, Step } from '../../protocol/wire.js';
import { printable, printableJson, shorten, table } from './text.js';

const MESSAGE_WIDTH = 60;

const WAITS_FOR: Readonly<Record<NonNullable<Operation['waitsFor']>, string>> = {
  delay: 'waiting for its delay to pass',
  sender: "waiting for its sender's earlier numbers",
  stream: 'waiting for its turn in its stream',
  parent: "waiting for its turn among its parent's children",
  tenant_limit: "waiting for room under its tenant's limit",
  key_limit: "waiting for room under its key's limit",
  sleep: 'sleeping',
  signal: 'waiting for a signal',
  children: 'waiting for its children',
};

/** The status, what the operation waits for, and until when. */
export function statusText(operation: Operation): string {
  return operation.status + waitText(operation);
}

/** A clause that begins with a comma, or nothing if the operation does not wait. */
export function waitText({ waitsFor, wakesAt, ahead }: Operation): string {
  if (waitsFor) return `, ${WAITS_FOR[waitsFor]}${wakesAt ? ` until ${wakesAt}` : ''}`;
  return ahead ? `, about ${ahead} ahead` : '';
}

export function progressText({ done, total, message }: Progress): string {
  const count = total === undefined ? `${done}` : `${done}/${total}`;
  return message ? `${count} ${message}` : count;
}

export function errorText({ code, message }: OperationError): string {
  return `${code}: ${message}`;
}

export function operationView(operation: Operation): string {
  const { progress, error } = operation;
  const fields = {
    id: operation.id,
    task: operation.task,
    tenant: operation.tenant,
    parent: operation.parent,
    tags: operation.tags?.map((tag) => (/^[" ]|,| $/.test(tag) ? JSON.stringify(tag) : tag)).join(', '),
    status: statusText(operation),
    attempt: operation.attempt || undefined,
    position: operation.position,
    progress: progress && progressText(progress),
    created: operation.createdAt,
    started: operation.startedAt,
    expected: operation.eta,
    finished: operation.finishedAt,
    'kept until': operation.keptUntil,
    result: operation.resourceLocation,
    error: error && errorText(error),
  };
  return table(Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])));
}

/** The columns for a tenant and a wait are left out if they would be empty. */
export function operationTable(operations: readonly Operation[]): string {
  const hasTenants = operations.some(({ tenant }) => tenant);
  const hasWaits = operations.some(({ waitsFor }) => waitsFor);
  const shown = (cells: string[]): string[] =>
    cells.filter((_, column) => (column !== 2 || hasTenants) && (column !== 4 || hasWaits));
  const rows = operations.map(({ id, task, tenant = '', status, waitsFor = '', attempt, createdAt, error }) => {
    return shown([id, task, tenant, status, waitsFor, `${attempt}`, createdAt, error?.code ?? '']);
  });
  return tableWithHeading(shown(['ID', 'TASK', 'TENANT', 'STATUS', 'WAITS FOR', 'ATTEMPTS', 'CREATED', 'ERROR']), rows);
}

export function deadLetterTable(operations: readonly Operation[]): string {
  const rows = operations.map(({ id, task, attempt, finishedAt = '', error }) => {
    return [id, task, `${attempt}`, finishedAt, error ? shorten(errorText(error), MESSAGE_WIDTH) : ''];
  });
  return tableWithHeading(['ID', 'TASK', 'ATTEMPTS', 'FAILED', 'ERROR'], rows);
}

export function deadLetterView(operation: Operation, attempts: readonly Attempt[]): string {
  const sections = [
    operationView(operation),
    section('Input', 'input' in operation ? printableJson(operation.input, 2) : ''),
    section('Detail', operation.error?.detail?.trimEnd() ?? ''),
    section('Attempts', attemptTable(attempts)),
  ];
  return sections.filter(Boolean).join('\n\n');
}

function attemptTable(attempts: readonly Attempt[]): string {
  const rows = attempts.map(({ attempt, worker = '', startedAt, finishedAt = '', error }) => {
    return [`${attempt}`, worker, startedAt, finishedAt, error ? causeText(error) : ''];
  });
  return tableWithHeading(['#', 'WORKER', 'STARTED', 'FINISHED', 'ERROR'], rows);
}

export function stepTable(steps: readonly Step[]): string {
  const rows = steps.map((step) => {
    return [step.name, step.kind, step.status, step.startedAt, step.finishedAt ?? '', stepDetail(step)];
  });
  return tableWithHeading(['NAME', 'KIND', 'STATUS', 'STARTED', 'FINISHED', 'DETAIL'], rows);
}

function stepDetail({ status, until, child, done = 0, total, failures, error, value }: Step): string {
  const parts = [
    status === 'waiting' && until && `until ${until}`,
    child && `child ${child}`,
    total !== undefined && `${done}/${total}`,
    failures && `threw ${failures === 1 ? 'once' : `${failures} times`}`,
    error && shorten(causeText(error), MESSAGE_WIDTH),
    value !== undefined && shorten(JSON.stringify(value), MESSAGE_WIDTH),
  ];
  return parts.filter(Boolean).join(', ');
}

/** All thrown errors have the same message, so this shows the first line of the detail instead. */
function causeText({ code, message, detail }: OperationError): string {
  return errorText({ code, message: detail?.split('\n')[0] || message });
}

function tableWithHeading(heading: string[], rows: string[][]): string {
  return rows.length === 0 ? '' : table([heading, ...rows]);
}

/** The indent stops a caller's text from imitating a heading. */
function section(title: string, body: string): string {
  return body && [title, ...body.split(/\r?\n/).map((line) => `  ${printable(line)}`)].join('\n');
}
