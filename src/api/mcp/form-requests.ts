/** The forms that one `tasks/result` stream of 2025-11-25 has asked its client to show. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { OperationRecord } from '../../operations/operations.js';
import { invalid, isOutage } from '../../protocol/errors.js';
import { hasEnded } from '../../protocol/wire.js';
import type { Session } from '../session.js';
import type { Channel } from './call.js';
import { findOperation } from './find-operation.js';
import { elicitation, type Question, questionsFor, takeAnswer } from './questions.js';
import { type Message, stringIn } from './read.js';
import { awaitedSignals } from './signals.js';

/**
 * `signal/OPERATION/NAME/COUNT/RANDOM`. The answer may reach any gateway, which learns from its id what was asked. An id
 * is no credential: the answer needs the same key as any signal.
 */
const REQUEST_ID = /^signal\/([^/]+)\/(.+)\/\d+\/\w+$/s;
const FIRST_CHECK_MS = 100;
const LATEST_CHECK_MS = 1000;

export class FormRequests {
  /** By signal. `count` is that of the unused answers when the form was sent. */
  readonly #sent = new Map<string, { requestId: string; count: number }>();

  constructor(
    private readonly session: Session,
    private readonly meta: object,
  ) {}

  /** Yields what a change of the operation calls for. A form whose signal came another way, or timed out, is withdrawn. */
  async *update(record: OperationRecord): AsyncGenerator<object> {
    // A handler that was woken may go back to the same waits.
    if (!record.suspended && !hasEnded(record.status)) return;
    const awaited = await awaitedSignals(this.session, record);
    for (const name of this.#sent.keys()) if (!awaited.includes(name)) yield this.#withdraw(name);
    yield* this.#ask(record, await questionsFor(this.session, record, awaited));
  }

  /** An unused answer changes nothing in the operation, so this polls for one until `change` settles. */
  async *askAgainUntil(change: Promise<unknown>, record: OperationRecord): AsyncGenerator<object> {
    const changed = new AbortController();
    const stop = (): void => changed.abort();
    change.then(stop, stop);
    for (let pauseMs = FIRST_CHECK_MS; this.#sent.size > 0; pauseMs = Math.min(1.5 * pauseMs, LATEST_CHECK_MS)) {
      await sleep(pauseMs, undefined, { signal: changed.signal }).catch(() => undefined);
      if (changed.signal.aborted) return;
      yield* this.#ask(record, await questionsFor(this.session, record, [...this.#sent.keys()]).catch(noneInOutage));
    }
  }

  /** A stream's first form for a signal is sent even during a pause, since the client has just asked for it. */
  *#ask(record: OperationRecord, questions: Question[]): Generator<object> {
    for (const question of questions) {
      const { name, count, isPaused } = question;
      const sent = this.#sent.get(name);
      if (sent && (sent.count === count || isPaused)) continue;
      // If the answer came from another window, this one still shows its form.
      if (sent) yield this.#withdraw(name);
      const requestId = `signal/${record.id}/${name}/${count}/${randomBytes(6).toString('hex')}`;
      this.#sent.set(name, { requestId, count });
      yield { id: requestId, ...elicitation(this.session, record, question, this.meta) };
    }
  }

  #withdraw(name: string): object {
    const params = { requestId: this.#sent.get(name)?.requestId, reason: 'It is no longer awaited.', _meta: this.meta };
    this.#sent.delete(name);
    return { method: 'notifications/cancelled', params };
  }
}

/** Takes a client's response to one of these requests. */
export async function takeResponse(channel: Channel, { id, result }: Message): Promise<void> {
  // An error means that the client could not show the form.
  if (result === undefined) return;
  const [, operationId, name] = REQUEST_ID.exec(stringIn(id) ?? '') ?? [];
  if (!operationId || !name)
    throw invalid('This server sent no request with that id. Answer with the id of its elicitation/create.');
  await takeAnswer(channel.session, await findOperation(channel, operationId), name, result);
}

/** A stream stays open while the store is down, as any watch does. */
function noneInOutage(error: unknown): Question[] {
  if (isOutage(error)) return [];
  throw error;
}
