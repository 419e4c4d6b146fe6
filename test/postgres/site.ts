/** One server for a file of tests, and stores and plain connections on it that last until a test ends. */
import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { SetupError } from '../../src/protocol/errors.js';
import { claimOf, type Draft, submission, succeed } from '../../src/store/conformance/builders.js';
import { brief } from '../../src/store/conformance/rig.js';
import { openPostgresStore } from '../../src/store/postgres/index.js';
import { findPostgres, type Postgres, type PostgresOptions, startPostgres } from '../services/postgres.js';
import { scope } from '../services/program.js';

export const newName = () => `test_${randomBytes(6).toString('hex')}`;

/** Changes a server setting, for the sessions that are open too. */
export async function alterSystem(admin: pg.Client, name: string, value: string) {
  await admin.query(`ALTER SYSTEM SET ${name} = '${value}'`);
  await admin.query('SELECT pg_reload_conf()');
  await expect.poll(async () => (await admin.query(`SHOW ${name}`)).rows[0][name]).toBe(value);
}

export function postgresSite(settings?: PostgresOptions['settings'], options?: () => PostgresOptions) {
  const program = findPostgres();
  const { defer, cleanUp } = scope();
  const server = {} as Postgres;
  beforeAll(
    async () =>
      void (program && Object.assign(server, await startPostgres(defer, { program, settings, ...options?.() }))),
  );
  afterAll(cleanUp);

  async function connect(url = server.url) {
    const client = new pg.Client(url).on('error', () => undefined);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }

  async function open(namespace = newName(), url = server.url) {
    const store = await openPostgresStore(url, { namespace });
    onTestFinished(() => store.close());
    return {
      store,
      namespace,
      submit: async (...drafts: Draft[]) => (await store.write({ accept: drafts.map(submission) })).accepted.map(brief),
      async drain(limit = 500) {
        const started: string[] = [];
        let claimed = [];
        do {
          const settle = claimed.map(({ id, fence }) => ({ id, fence, verdict: succeed() }));
          ({ claimed } = await store.write({ settle, claim: claimOf({ limit }) }));
          started.push(...claimed.map(({ id }) => id));
        } while (claimed.length > 0);
        return started;
      },
    };
  }

  /** The message with which a URL is refused. Tests keep their passwords to "hunter" and "secret". */
  async function refusal(url: string, namespace = newName()) {
    const error = await open(namespace, url).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(inspect(error)).not.toMatch(/hunter|secret/);
    return error.message;
  }

  return { refusal, test: test.skipIf(!program), server, connect, open };
}
