/** What the tests of Redis's own behaviour share. */
import { expect, vi } from 'vitest';
import { SetupError } from '../../src/protocol/errors.js';
import { claimOf, type Draft, submission, succeed } from '../../src/store/conformance/builders.js';
import { brief } from '../../src/store/conformance/rig.js';
import { openRedisStore } from '../../src/store/redis/index.js';
import type { Hint } from '../../src/store/store.js';
import { type Defer, scope } from '../services/program.js';
import { findRedis, type RedisServer, type RedisSetup, startRedis } from '../services/redis.js';

export const hasRedis = Boolean(findRedis());
export const UNAVAILABLE = { code: 'unavailable' };
const NAMESPACE = 'raincheck';

/** `expect.poll` cannot tell which test it is in when they run side by side. */
export const eventually = (check: () => Promise<unknown>) => vi.waitFor(check, { timeout: 45_000, interval: 50 });

/** Servers and handles that end with one test, even when tests run side by side. */
export function site({ onTestFinished }: { onTestFinished(cleanUp: () => Promise<void>): void }) {
  const { defer, cleanUp } = scope();
  onTestFinished(cleanUp);
  return {
    defer,
    start: (setup?: RedisSetup) => startRedis(defer, setup),
    open: (url: string, namespace = NAMESPACE) => openHandle(defer, url, namespace),
    async startReplica(primary: RedisServer, config: string[] = []) {
      const replica = await startRedis(defer, { config: [`replicaof 127.0.0.1 ${primary.port}`, ...config] });
      await eventually(async () =>
        expect(await replica.call(['INFO', 'replication'])).toContain('master_link_status:up'),
      );
      await eventually(async () => expect(await primary.call(['INFO', 'replication'])).toContain('state=online'));
      return replica;
    },
  };
}

async function openHandle(defer: Defer, url: string, namespace: string) {
  const store = await openRedisStore(url, { namespace });
  defer(() => store.close());
  const hints: Hint[] = [];
  store.watch((hint) => hints.push(hint));
  const submit = async (...drafts: Draft[]) =>
    (await store.write({ accept: drafts.map(submission) })).accepted.map(brief);
  const claim = async (limit = 1000) => (await store.write({ claim: claimOf({ limit }) })).claimed;
  return {
    store,
    hints,
    report: () => store.durability.report,
    submit,
    claim,
    statuses: async (...ids: string[]) => (await store.get(ids)).map((found) => found?.status ?? 'gone'),
    finish: async (leases: { id: string; fence: string }[]) =>
      (await store.write({ settle: leases.map(({ id, fence }) => ({ id, fence, verdict: succeed() })) })).settled,
    /** Resolves once it can write again. */
    recovered: () => eventually(() => store.sweep(1)),
  };
}

export type Handle = Awaited<ReturnType<typeof openHandle>>;

/** The namespace's keys, apart from those that stay for good. */
export async function keysLeft(server: RedisServer) {
  const keys: string[] = await server.call(['KEYS', '*']);
  return keys.filter((key) => !/^\{\w+\}:(store|paces|log(:.*)?)$/.test(key));
}

/** A new subscription gives every hint by itself, so only a lone `work` shows that one came through the server. */
export async function expectHints(from: Handle, to: Handle) {
  await eventually(async () => {
    const heard = to.hints.splice(0);
    await from.submit({ id: crypto.randomUUID(), task: 'unserved' });
    expect(heard).toEqual(['work']);
  });
}

/** The message with which opening is refused. */
export async function refusalOf(url: string) {
  const error = await openRedisStore(url, { namespace: NAMESPACE }).then(
    (store) => store.close(),
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(SetupError);
  return error.message as string;
}
