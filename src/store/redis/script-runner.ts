/** Runs scripts within a caller's patience, and says `unavailable` for whatever is the server's state and not our fault. */
import { type Redis, ReplyError } from 'ioredis';
import type { Dialer } from '../../connections/redis/dialer.js';
import { Link } from '../../connections/redis/link.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import { PATIENCE_MS } from '../store.js';
import { checkSchema } from './lua/call.js';
import { type Attachments, type Carried, encodeEnvelope } from './message.js';
import type { Replicas, Replication } from './replicas.js';
import { inRounds } from './rounds.js';
import { type Script, writingScript } from './script.js';
import { ServerClock } from './server-clock.js';
import { unavailable } from './unavailable.js';

/** The last part of a caller's patience, in which a script no longer begins: it is for the answer to come back. */
const ANSWER_MS = 250;
/** This server is no longer the one to talk to. */
const NOT_THE_PRIMARY =
  /^(READONLY|MOVED|MASTERDOWN|CLUSTERDOWN|NOAUTH|UNBLOCKED|ERR WAIT cannot be used with replica)\b/;
const NOT_NOW = /^(LOADING|BUSY|TRYAGAIN|ASK|NOREPLICAS|MISCONF|NOPERM)\b/;
/** WAIT covers only what its own connection has written, so this writes again what is there. */
const TOUCH = writingScript('mustWrite = true\nreturn commit(true)');

export class OutOfMemory extends Error {}

/** What every script is told, besides its request. */
export interface Context {
  /**
   * It is passed as a script's one key, and no such key exists. So a cluster turns the script away while the slot is
   * being moved, when otherwise it could find half of its keys gone.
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

/** A script's reply, and the replication just after it, where that was asked for. */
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

  /** For a read. One that shows something `final`, such as an outcome, is answered only once a failover would keep it. */
  async read<Answer>(script: Script, request: object, final: (answer: Answer) => boolean): Promise<Reply<Answer>> {
    const giveUpAt = performance.now() + PATIENCE_MS;
    const { redis } = this.link;
    const [raw, replication] = await this.#run(script, request, { giveUpAt }, true);
    const reply = readReply<Answer>(raw);
    // A server that has been demoted has no replica to wait for either, and refuses the write.
    const alone = !replication || (replication.needed === 0 && replication.stream !== undefined);
    if (alone || !final(reply.answer)) return reply;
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
      const replication = withReplication ? this.replicas.look(redis) : undefined;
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
    if (typeof answer === 'number') checkSchema(answer);
  } catch (error) {
    throw new RaincheckError('unavailable', messageOf(error), { cause: error });
  }
  return {
    answer: JSON.parse(answer as string) as Answer,
    textOf: (carried) => (typeof carried === 'number' ? (reply[carried] as string) : carried),
  };
}

function within<Value>(giveUpAt: number, promise: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    // If it was this process that stalled, the answer is waiting to be read, and gets one turn of the loop.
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
  // The driver's own error holds the whole command, with users' inputs, and would be logged so.
  return NOT_THE_PRIMARY.test(message) || NOT_NOW.test(message) ? unavailable(message) : new Error(message);
}
