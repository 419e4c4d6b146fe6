/** The Redis store. Each verb is one script; `lua/layout.ts` says what is kept where. */
import { randomBytes } from 'node:crypto';
import { parseAddress } from '../../connections/redis/address.js';
import { Dialer } from '../../connections/redis/dialer.js';
import { setupFailure } from '../../connections/redis/setup-failure.js';
import { PATIENCE_MS, type Store, type StoreOptions } from '../store.js';
import { act } from './act.js';
import { pause, readCensus } from './counts.js';
import { DurabilityCheck } from './durability-check.js';
import { enrol } from './enrol.js';
import { Hints } from './hints.js';
import { list } from './list.js';
import { offer } from './offer.js';
import { readStream } from './read-stream.js';
import { readAttempts, readEnded, readOperations } from './reads.js';
import { REQUIREMENT_PARAMETERS, readRequirements } from './requirements.js';
import { type Context, ScriptRunner } from './script-runner.js';
import { post, readRecords } from './status-records.js';
import { sweep } from './sweep.js';
import { readTrouble } from './trouble.js';
import { Writer } from './write.js';

export async function openRedisStore(url: string, { namespace, clock }: StoreOptions): Promise<Store> {
  const address = parseAddress(url, REQUIREMENT_PARAMETERS);
  const checker = new DurabilityCheck(address, readRequirements(address));
  // The braces put every key in one slot of a cluster.
  const prefix = `{${namespace}}:`;
  const context: Context = {
    prefix,
    // All of a server's databases share its channels.
    channel: `${prefix}hints:${address.database}`,
    handle: randomBytes(4).toString('hex'),
    storeId: randomBytes(8).toString('hex'),
    clock,
  };
  const dialer = new Dialer(address, prefix);
  const runner = new ScriptRunner(dialer, context, checker.replicas, (redis) => checker.check(redis));
  const hints = new Hints(dialer, context.channel, context.handle);
  const close = async (): Promise<void> => {
    checker.stop();
    runner.link.close();
    hints.link.close();
  };

  try {
    const server = await dialer.dial(AbortSignal.timeout(4 * PATIENCE_MS));
    await checker.admit(server).finally(() => server.disconnect());
    await runner.link.open();
    await enrol(runner);
    await hints.link.open();
  } catch (error) {
    await close();
    throw setupFailure(error, address);
  }

  checker.start(runner.link);
  const writer = new Writer(runner);
  return {
    get id() {
      return context.storeId;
    },
    durability: checker.durability,
    oversight: {
      counts: () => readCensus(runner),
      trouble: () => readTrouble(runner),
      async pause(task, paused) {
        await pause(runner, task, paused);
        if (!paused) hints.tell(['work']);
      },
      putRecords: (notes) => post(runner, notes),
      readRecords: (kind, since = 0) => readRecords(runner, kind, since),
    },
    write: (write, patienceMs = PATIENCE_MS) => writer.write(write, patienceMs),
    act: (action, ids) => act(runner, action, ids),
    sweep: (limit) => sweep(runner, limit),
    offer: (request) => offer(runner, request),
    get: (ids, include) => readOperations(runner, ids, include),
    ended: (ids) => readEnded(runner, ids),
    attempts: (id) => readAttempts(runner, id),
    list: (query) => list(runner, query),
    readStream: (query) => readStream(runner, query),
    watch: (listener) => void hints.listeners.push(listener),
    close,
  };
}
