/**
 * Lets a `createRaincheck` inside a handler use the worker's store. Calls are sent to the worker as JSON, so a handler
 * process needs no connection of its own, and can reach even `memory:`.
 */
import type { Backend } from '../backend/backend.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
import { lingerEntry } from '../steps/records.js';
import type { Hint, Lease, Store, Write, Written } from '../store/store.js';
import type { CallStore, Host, StoreCall } from '../worker/host.js';

/** The store methods that submitting, reading, signaling, canceling, retrying and deleting need. */
const VERBS: StoreCall['verb'][] = [
  'write',
  'act',
  'get',
  'ended',
  'attempts',
  'list',
  'resizeGates',
  'readJournal',
  'readJournals',
];
const OVERSIGHT_VERBS: StoreCall['verb'][] = ['counts', 'putRecords', 'readRecords'];
/** The proxy gets no hints from the store, so a caller that waits for an outcome or for output polls this often. */
const POLL_MS = 50;

export function hostOf(backend: Backend, settings: object): Host & { callStore: CallStore } {
  const { store } = backend;
  return { settings, callStore: serveStoreCalls(backend), acceptWithin: store.acceptWithin?.bind(store) };
}

function serveStoreCalls(backend: Backend): CallStore {
  const { store } = backend;
  const serve: CallStore = async ({ verb, values }) => {
    if (verb === 'linger') {
      // The lease has gone, so this is sent as a signal is.
      const [{ id }, ms] = values as [Lease, number];
      return serve({ verb: 'write', values: [{ append: [{ id, entries: [lingerEntry(ms)] }] }] });
    }
    try {
      const { accept, append } = (verb === 'write' ? values[0] : {}) as Write;
      const refusal = (accept?.length || append?.length) && store.durability?.refusal();
      if (refusal) throw refusal;
      for (const each of accept ?? []) each.input = backend.oldWorkers.readable(each.input);
      const value: unknown = await (verb === 'counts' || verb === 'putRecords' || verb === 'readRecords'
        ? Reflect.apply(store.oversight[verb], store.oversight, values)
        : Reflect.apply(store[verb], store, values));
      if (verb === 'write') announce(backend, values[0] as Write, value as Written);
      // A store sends no hints to the process that wrote.
      if (verb === 'write' || verb === 'act')
        for (const hint of ['work', 'outcome'] as const) backend.events.emit(hint);
      return { storeId: store.id, value };
    } catch (error) {
      return { error: { code: error instanceof RaincheckError ? error.code : undefined, message: messageOf(error) } };
    }
  };
  return serve;
}

function announce({ events, metrics }: Backend, { accept = [] }: Write, { accepted }: Written): void {
  for (const { delayMs } of accept) if (delayMs) events.emit('due', delayMs);
  for (const each of accepted)
    if (each.kind === 'created' || each.kind === 'reopened') metrics.submitted(each.operation.task);
}

/** The proxy has only the methods that the library's calls use. */
export function proxyStore(callStore: CallStore, acceptWithin: Store['acceptWithin']): Store {
  let onHint: ((hint: Hint) => void) | undefined;
  let hintTimer: NodeJS.Timeout | undefined;
  const hint = (): void => {
    hintTimer = undefined;
    onHint?.('outcome');
    onHint?.('output');
  };
  const call = async (verb: StoreCall['verb'], values: unknown[]): Promise<unknown> => {
    // JSON turns `undefined` in an array into null, so it is dropped from the arguments, and restored in the result.
    const answer = await callStore({ verb, values: values.filter((value) => value !== undefined) });
    if (verb === 'get' || verb === 'ended' || verb === 'readJournals') hintTimer ??= setTimeout(hint, POLL_MS).unref();
    if ('error' in answer) {
      const { code, message } = answer.error;
      throw code ? new RaincheckError(code, message) : new Error(message);
    }
    store.id = answer.storeId;
    return Array.isArray(answer.value) ? answer.value.map((item: unknown) => item ?? undefined) : answer.value;
  };
  const methods = (verbs: StoreCall['verb'][]): object =>
    Object.fromEntries(verbs.map((verb) => [verb, (...values: unknown[]) => call(verb, values)]));
  const store = {
    ...methods(VERBS),
    oversight: methods(OVERSIGHT_VERBS),
    id: '',
    acceptWithin,
    watch(listener: (hint: Hint) => void): void {
      onHint = listener;
    },
    close: async (): Promise<void> => clearTimeout(hintTimer),
  };
  return store as Store;
}
