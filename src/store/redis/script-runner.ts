/** Runs scripts within a caller's time limit. An error that is due to the server's state becomes `unavailable`. */
import { type Redis, ReplyError } from 'ioredis';
import type { Dialer } from '../../connections/redis/dialer.js';
import { Link } from '../../connections/redis/link.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import { refuseNewerSchema } from '../schema-version.js';
import { PATIENCE_MS } from '../store.js';
import { type Attachments, type Carried, decodeAnswer, encodeEnvelope } from './message.js';
import type { Replicas, Replication } from './replicas.js';
import { inRounds } from './rounds.js';
import { SCHEMA_VERSION, type Script, script } from './script.js';
import { ServerClock } from './server-clock.js';
import touchLua from './touch.lua';
import { unavailable } from './unavailable.js';

/** A script does not begin this close to its caller's time limit, so that its answer has time to come back. */
const ANSWER_MS = 250;
/** After these errors the connection is closed, so that the link looks for the primary again. */
const NOT_THE_PRIMARY =
  /^(READONLY|MOVED|MASTERDOWN|CLUSTERDOWN|NOAUTH|UNBLOCKED|ERR WAIT cannot be used with replica)\b/;
const TEMPORARY = /^(LOADING|BUSY|TRYAGAIN|ASK|NOREPLICAS|MISCONF|NOPERM)\b/;
const TOUCH = script('writes', touchLua);

export class OutOfMemory extends Error {}

/** What every script is told, besides its request. */
export interface Context {
  /**
   * The prefix is passed as a script's one key, and no such key exists. A cluster therefore refuses the script while
   * the slot is being moved. Otherwise the script could find half of its keys gone.
   */
  prefix: string;
  channel: string;
  handle: string;
  /** As of the latest answer. */
  storeId: string;
  clock?: () => number;
}

interface RunOptions {
  attachments?: Attachments;
  /** On the clock of `performance.now()`. */
  giveUpAt?: number;
}

interface Reply<Answer> {
  answer: Answer;
  textOf(carried: Carried): string;
}

type RawReply = [serverMs: number, answerOrNewerSchema?: string | number, storeId?: string, ...attachments: string[]];

/** A script's reply and, if it was asked for, the state of replication just after the script. */
type Outcome = [reply: RawReply, replication: Replication | undefined];

export class ScriptRunner {
  readonly link: Link;
  readonly #clock = new ServerClock();
  readonly #touch = inRounds(() => this.run(TOUCH, {}));

  /** `check` runs on each new connection, before any script does. */
  constructor(
    dialer: Dialer,
    private readonly context: Context,
    private readonly replicas: Replicas,
    check: (redis: Redis) => Promise<void>,
  ) {
    this.link = new Link(dialer, async (redis) => {
      await check(redis);
      const sentAt = performance.now();
      const [seconds, micros] = await redis.time();
      this.#clock.forget();
      this.#clock.observe(Number(seconds) * 1000 + Math.floor(Number(micros) / 1000), sentAt, performance.now());
    });
  }

  async run<Answer>(script: Script, request: object, options: RunOptions = {}): Promise<Reply<Answer>> {
    const [reply] = await this.#run(script, request, options, script.durable);
    return readReply(reply);
  }

  /** If the answer shows something `final`, such as an outcome, it is returned only once a failover would keep it. */
  async read<Answer>(script: Script, request: object, final: (answer: Answer) => boolean): Promise<Reply<Answer>> {
    const giveUpAt = performance.now() + PATIENCE_MS;
    const { redis } = this.link;
    const [raw, replication] = await this.#run(script, request, { giveUpAt }, true);
    const reply = readReply<Answer>(raw);
    // A demoted server has no replica either, but must not answer. The touch is a write, which it refuses.
    const needsNoWait = !replication || (replication.needed === 0 && replication.stream !== undefined);
    if (needsNoWait || !final(reply.answer)) return reply;
    await within(giveUpAt, this.#touch());
    if (this.link.redis !== redis) throw unavailable('the connection was lost');
    return reply;
  }

  async #run(script: Script, request: object, options: RunOptions, withReplication: boolean): Promise<Outcome> {
    const { attachments, giveUpAt = performance.now() + PATIENCE_MS } = options;
    const { redis, failure } = this.link;
    if (!redis) throw unavailable(failure ? messageOf(failure) : 'the connection was lost');
    const beginBy = giveUpAt - Math.min(ANSWER_MS, (giveUpAt - performance.now()) / 4);
    const { channel, handle, storeId, clock } = this.context;
    const deadline = this.#clock.at(beginBy);
    const args = [encodeEnvelope({ deadline, now: clock?.(), channel, handle, storeId, request })];
    const evaluate = (): Promise<Outcome> =>
      this.#evaluate(redis, script, args.concat(attachments?.texts ?? []), withReplication);
    const replied = script.durable ? this.#replicated(redis, evaluate, beginBy) : evaluate();
    return within(giveUpAt, replied).catch((error: unknown) => {
      throw explain(error, redis);
    });
  }

  async #evaluate(redis: Redis, { sha, source }: Script, args: string[], withReplication: boolean): Promise<Outcome> {
    const sentAt = performance.now();
    const send = (command: string, script: string): Promise<Outcome> => {
      // Corked, so that both commands share one packet and one round trip.
      redis.stream.cork();
      const reply = redis.call(command, [script, 1, this.context.prefix, ...args]) as Promise<RawReply>;
      const replication = withReplication ? this.replicas.read(redis) : undefined;
      redis.stream.uncork();
      return Promise.all([reply, replication]);
    };
    const outcome = await send('evalsha', sha).catch((error: unknown) => {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      return send('eval', source);
    });
    const [[serverMs, , storeId]] = outcome;
    this.#clock.observe(serverMs, sentAt, performance.now());
    this.context.storeId = storeId ?? this.context.storeId;
    return outcome;
  }

  async #replicated(redis: Redis, evaluate: () => Promise<Outcome>, by: number): Promise<Outcome> {
    const catchingUp = this.replicas.catchUp(redis, by);
    if (catchingUp) await catchingUp;
    const outcome = await evaluate();
    const [, replication] = outcome;
    if (replication) await this.replicas.confirm(redis, replication, by);
    return outcome;
  }
}

function readReply<Answer>(reply: RawReply): Reply<Answer> {
  const [, answer] = reply;
  if (answer === undefined) throw unavailable('it came to the request too late');
  try {
    if (typeof answer === 'number') refuseNewerSchema(answer, SCHEMA_VERSION);
  } catch (error) {
    throw new RaincheckError('unavailable', messageOf(error), { cause: error });
  }
  return {
    answer: decodeAnswer(answer as string),
    textOf: (carried) => (typeof carried === 'number' ? (reply[carried] as string) : carried),
  };
}

function within<Value>(giveUpAt: number, promise: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    // If this process stalled, the answer may be waiting to be read, so it gets one more turn of the event loop.
    const giveUp = (): void => void setImmediate(() => reject(unavailable('it did not answer in time')));
    const timer = setTimeout(giveUp, Math.max(1, Math.floor(giveUpAt - performance.now())));
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function explain(error: unknown, redis: Redis): unknown {
  if (error instanceof RaincheckError) return error;
  const message = messageOf(error);
  if (!(error instanceof ReplyError)) return unavailable(message);
  if (message.startsWith('OOM')) return new OutOfMemory(message);
  if (NOT_THE_PRIMARY.test(message)) redis.disconnect();
  // The driver's own error holds the whole command, with users' inputs, which must not reach the log.
  return NOT_THE_PRIMARY.test(message) || TEMPORARY.test(message) ? unavailable(message) : new Error(message);
}
