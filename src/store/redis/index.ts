/**
 * The Redis store. Each verb is one script. `modules/*layout.lua` list the keys, and `script.ts` joins the Lua.
 *
 * A script's work is bounded by its batch, whatever the backlog, and larger work is left to sweeps. Each script carries a
 * deadline on the server's clock, so one that timed out does nothing when a frozen server recovers. Fences are random, so
 * an attempt whose claim was lost in a failover can store nothing.
 */

import { randomBytes } from 'node:crypto';
import { parseAddress } from '../../connections/redis/address.js';
import { Dialer } from '../../connections/redis/dialer.js';
import { setupFailure } from '../../connections/redis/setup-failure.js';
import { storeOn } from '../engine.js';
import {
  type ActionResult,
  BATCH_ITEMS,
  type Offered,
  PATIENCE_MS,
  type Store,
  type StoreOptions,
  type Sweep,
  statusesFor,
} from '../store.js';
import actLua from './act.lua';
import { DurabilityCheck } from './durability-check.js';
import { Hints } from './hints.js';
import offerLua from './offer.lua';
import { oversight } from './oversight/index.js';
import { reads } from './reads/index.js';
import { REQUIREMENT_PARAMETERS, readRequirements } from './requirements.js';
import resizeGatesLua from './resize-gates.lua';
import { script } from './script.js';
import { type Context, ScriptRunner } from './script-runner.js';
import { setUp } from './set-up.js';
import sweepLua from './sweep.lua';
import { write } from './write.js';

const ACT = script('writes', actLua);
const SWEEP = script('writes', sweepLua);
const RESIZE_GATES = script('writes', resizeGatesLua);
const OFFER = script('writes-unreplicated', offerLua);

export async function openRedisStore(url: string, { namespace, clock }: StoreOptions): Promise<Store> {
  const address = parseAddress(url, REQUIREMENT_PARAMETERS);
  const requirements = readRequirements(address);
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
  const checker = new DurabilityCheck(dialer, requirements);
  const runner = new ScriptRunner(dialer, context, checker.replicas, (redis) => checker.prepare(redis));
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
    await setUp(runner);
    await hints.link.open();
  } catch (error) {
    await close();
    throw setupFailure(error, address);
  }

  checker.start(runner.link);
  return storeOn({
    get id() {
      return context.storeId;
    },
    durability: checker.durability,
    pipelines: true,
    oversight: oversight(runner),
    write: (request, patienceMs) => write(runner, request, patienceMs),
    async act(given, ids) {
      const terms = given.kind === 'retry' && given.terms ? Object.fromEntries(given.terms) : undefined;
      const action = { ...given, terms, statuses: statusesFor(given) };
      return (await runner.run<ActionResult[]>(ACT, { action, ids })).answer;
    },
    sweep: async (limit, ahead) => (await runner.run<Sweep>(SWEEP, { limit, ahead })).answer,
    async resizeGates(all) {
      let admitted = false;
      for (let from = 0; from < all.length; from += BATCH_ITEMS) {
        const { answer } = await runner.run<boolean>(RESIZE_GATES, { resizes: all.slice(from, from + BATCH_ITEMS) });
        admitted ||= answer;
      }
      return admitted;
    },
    offer: async (request) => (await runner.run<Offered[]>(OFFER, request)).answer,
    ...reads(runner),
    watch: (listener) => void hints.listeners.push(listener),
    close,
  });
}
