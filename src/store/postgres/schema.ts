/** Checks the server, and brings the namespace's schema up to date. */
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { messageOf, SetupError } from '../../protocol/errors.js';
import { refuseNewerSchema } from '../schema-version.js';
import { PATIENCE_MS } from '../store.js';
import type { Address, Host } from './address.js';
import { HostClient } from './client.js';
import { cannotConnect, readOnly, sqlState } from './failures.js';
import { MIGRATIONS } from './migrations.js';
import { ROUTINES } from './routines/index.js';

const OLDEST_SERVER = 15;
/** Postgres would cut a longer name short, and so could give two namespaces one schema. */
const LONGEST_NAME = 63;
const INSUFFICIENT_PRIVILEGE = '42501';
const LOCK_NOT_AVAILABLE = '55P03';
const DEADLOCK = '40P01';
const DUPLICATE_OBJECT = /^(42P07|42710|42703)$/;
/**
 * While a migration waits for a table, as behind `pg_dump`, every running process waits behind it. So it waits for less
 * than their patience, though for longer than the second after which an autovacuum gives way, and then lets them run.
 */
const LOCK_WAIT_MS = 1500;
const LOCK_PAUSE_MS = 3000;
const LOCK_TRIES = 12;

interface Installed {
  hasSchema: boolean;
  id?: string;
  version: number;
}

/** Returns the store's id. When the schema is current, this only reads. */
export async function prepareSchema(address: Address, namespace: string): Promise<string> {
  if (Buffer.byteLength(namespace) > LONGEST_NAME) {
    throw new SetupError(`On Postgres, --namespace can be ${LONGEST_NAME} characters at most. Choose a shorter one.`);
  }
  let client: pg.Client | undefined;
  try {
    client = await address.connect((host) => new HostClient(host).connect());
    await checkServer(client, address.current);
    const installed = await readInstalled(client, namespace);
    return installed.version === MIGRATIONS.length
      ? (installed.id as string)
      : await migrateWhenFree(client, namespace);
  } catch (error) {
    throw explainSetup(error, address, namespace);
  } finally {
    void client?.end();
  }
}

/** A connection can fall silent, and a pooler lets a client in even while the server behind it is down. */
function readPromptly(client: pg.Client, text: string, values?: unknown[]): Promise<pg.QueryResult> {
  const query = { text, values, query_timeout: PATIENCE_MS };
  return client.query(query);
}

async function checkServer(client: pg.Client, { place }: Host): Promise<void> {
  const settings = `SELECT current_setting('server_version_num')::int / 10000 AS major,
    current_setting('server_encoding') AS encoding, current_setting('transaction_read_only') AS read_only`;
  const [{ major, encoding, read_only }] = (await readPromptly(client, settings)).rows;
  if (major < OLDEST_SERVER) {
    throw new SetupError(`Postgres at ${place} is version ${major}. Raincheck needs ${OLDEST_SERVER} or later.`);
  }
  if (encoding !== 'UTF8') {
    throw new SetupError(
      `The database at ${place} is encoded in ${encoding}, which cannot keep every input. Use one made with ENCODING 'UTF8'.`,
    );
  }
  if (read_only === 'on') throw readOnly();
}

async function readInstalled(client: pg.Client, namespace: string): Promise<Installed> {
  const { rows } = await readPromptly(
    client,
    `SELECT c.oid FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = 'store'
     WHERE n.nspname = $1`,
    [namespace],
  );
  if (!rows[0]?.oid) return { hasSchema: rows.length > 0, version: 0 };
  const [{ id, version }] = (
    await readPromptly(client, `SELECT id, version FROM ${pg.escapeIdentifier(namespace)}.store`)
  ).rows;
  refuseNewerSchema(version, MIGRATIONS.length);
  return { hasSchema: true, id, version };
}

async function migrateWhenFree(client: pg.Client, namespace: string): Promise<string> {
  for (let tries = 1; tries <= LOCK_TRIES; tries++) {
    try {
      return await migrate(client, namespace);
    } catch (error) {
      if (![LOCK_NOT_AVAILABLE, DEADLOCK].includes(sqlState(error))) throw error;
      await client.query('ROLLBACK');
      await sleep(LOCK_PAUSE_MS);
    }
  }
  throw new SetupError(
    `Cannot upgrade the schema "${namespace}", since a long transaction or a backup is using its tables. ` +
      'Nothing has changed. Start again once that has ended: pg_stat_activity lists it.',
  );
}

/** One transaction, under a lock, so that of many processes one migrates and the rest find it done. */
async function migrate(client: pg.Client, namespace: string): Promise<string> {
  const schema = pg.escapeIdentifier(namespace);
  await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; SET LOCAL check_function_bodies = off;
    SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '30s'`);
  await client.query('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`${namespace} migrate`]);
  const { hasSchema, version } = await readInstalled(client, namespace);
  if (version < MIGRATIONS.length) {
    // IF NOT EXISTS would need the right to create schemas, even where this one has been made for us.
    if (!hasSchema) await client.query(`CREATE SCHEMA ${schema}`);
    await client.query(`SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`);
    await client.query(`SELECT set_config('search_path', $1, true)`, [`${schema}, pg_temp`]);
    const { rows } = await client.query(
      `SELECT has_schema_privilege($1, 'CREATE') AND has_schema_privilege($1, 'USAGE') AS ok`,
      [namespace],
    );
    if (!rows[0].ok) throw lacksRights(namespace, 'permission denied for the schema');
    await client.query(
      [...MIGRATIONS.slice(version), ROUTINES, `UPDATE store SET version = ${MIGRATIONS.length}`].join(';'),
    );
  }
  const { id } = await readInstalled(client, namespace);
  await client.query('COMMIT');
  return id as string;
}

function lacksRights(namespace: string, cause: string): SetupError {
  return new SetupError(
    `This Postgres user cannot create, upgrade or use the schema "${namespace}" (${cause}). ` +
      'Run "raincheck migrate" as a user who can, and grant this one the rights in docs/stores.md.',
  );
}

function explainSetup(error: unknown, address: Address, namespace: string): SetupError {
  if (error instanceof SetupError) return error;
  const state = sqlState(error);
  if (state === INSUFFICIENT_PRIVILEGE) return lacksRights(namespace, messageOf(error));
  if (!state.startsWith('42')) return cannotConnect(address, error);
  const fix = DUPLICATE_OBJECT.test(state) ? "It has tables that are not Raincheck's. Choose" : 'Choose';
  return new SetupError(`Cannot set up the schema "${namespace}" (${messageOf(error)}). ${fix} another --namespace.`);
}
