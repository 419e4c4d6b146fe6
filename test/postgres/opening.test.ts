import { hash } from 'node:crypto';
import { expect } from 'vitest';
import { keyed, numbered, serial } from '../../src/store/conformance/builders.js';
import { FIRST_USES, startPlainWork } from '../../src/store/conformance/first-uses.js';
import { MIGRATIONS } from '../../src/store/postgres/migrations.js';
import { ROUTINES } from '../../src/store/postgres/routines/index.js';
import { TOO_OLD } from '../../src/store/schema-version.js';
import { freePorts } from '../services/program.js';
import { newName, postgresSite } from './site.js';

const { test, server, connect, open, refusal } = postgresSite();
const at = (login: string, database = 'postgres', port = server.port) =>
  `postgres://${login}@127.0.0.1:${port}/${database}`;

test('a change to the routines comes with a migration, without which no store would get it', () => {
  expect([MIGRATIONS.length, hash('sha256', ROUTINES).slice(0, 12)]).toEqual([3, 'ef4b16dd58d8']);
});

test('a start whose read of the schema gets no answer ends with a message', async () => {
  const namespace = newName();
  await open(namespace);
  const locker = await connect();
  await locker.query(`BEGIN; LOCK TABLE "${namespace}".store`);
  expect(await refusal(server.url, namespace)).toMatch(/Cannot reach Postgres/);
  await locker.query('ROLLBACK');
});

test('many open a new schema at once, and namespaces that differ only in case share nothing', async () => {
  const handles = await Promise.all(Array.from({ length: 8 }, (_, index) => open(index % 2 ? 'My-App' : 'my-app')));
  expect(new Set(handles.map(({ store }) => store.id)).size).toBe(2);
  await handles[0].submit('a');
  expect([await handles[1].drain(), await handles[2].drain()]).toEqual([[], ['a']]);
});

test('a user with few rights is told to migrate, and works with the grants in the manual', async () => {
  const admin = await connect();
  await admin.query("CREATE USER app PASSWORD 'hunter/2@#?'");
  const url = at(`app:${encodeURIComponent('hunter/2@#?')}`);
  expect(await refusal(url, 'raincheck')).toContain('raincheck migrate');
  await open('raincheck');
  expect(await refusal(url, 'raincheck')).toContain('raincheck migrate');
  await admin.query(`GRANT USAGE ON SCHEMA raincheck TO app;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA raincheck TO app;
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA raincheck TO app`);
  const { submit, drain, store } = await open('raincheck', url);
  await submit(keyed('a', 'k'), serial('b'), numbered(1));
  expect(await drain()).toEqual(['a', 'b', 'n1']);
  expect((await store.sweep(10)).changed).toBe(false);

  await admin.query('CREATE SCHEMA own AUTHORIZATION app');
  expect(await (await open('own', url)).submit('a')).toEqual(['created a']);
});

test('an upgrade lets a user with few rights use the tables that it adds, since its processes are still running', async () => {
  const admin = await connect();
  await admin.query(`CREATE USER running; CREATE SCHEMA older; SET search_path = older;
    ${MIGRATIONS.slice(0, 2).join(';')}; UPDATE store SET version = 2;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA older TO running`);
  await open('older');
  const { rows } = await admin.query(`
    SELECT oid::regclass FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
    WHERE relnamespace = 'older'::regnamespace AND relkind = 'r' AND NOT has_table_privilege('running', oid, privilege)`);
  expect(rows).toEqual([]);
});

test('an upgrade waits for a read of the counts without deadlocking it', async () => {
  const [reader, admin] = [await connect(), await connect()];
  await reader.query(`CREATE SCHEMA busy; SET search_path = busy;
    ${MIGRATIONS.slice(0, 2).join(';')}; UPDATE store SET version = 2`);
  await reader.query('BEGIN; TABLE tallies');
  const opening = open('busy');
  const waits = "SELECT FROM pg_locks WHERE relation = 'busy.tallies'::regclass AND NOT granted";
  await expect.poll(async () => (await admin.query(waits)).rowCount).toBe(1);
  await reader.query('LOCK operations IN ACCESS SHARE MODE NOWAIT; COMMIT');
  expect(await (await opening).submit('a')).toEqual(['created a']);
});

test('an upgrade that waits behind a backup lets running processes write, and finishes after it', async () => {
  const [backup, admin] = [await connect(), await connect()];
  await backup.query(`CREATE SCHEMA dumped; SET search_path = dumped;
    ${MIGRATIONS.slice(0, 2).join(';')}; UPDATE store SET version = 2`);
  await backup.query('BEGIN; TABLE operations');
  const opening = open('dumped');
  const waits = "SELECT FROM pg_locks WHERE relation = 'dumped.operations'::regclass AND NOT granted";
  await expect.poll(async () => (await admin.query(waits)).rowCount).toBe(1);
  await admin.query('DELETE FROM dumped.operations');
  await backup.query('COMMIT');
  expect(await (await opening).submit('a')).toEqual(['created a']);
});

test('the calls of an old process work until the first use of a new feature, and then say why they fail', async () => {
  const { namespace, store } = await open();
  const old = await connect();
  await old.query(`SET search_path = ${namespace}`);
  const lease = await startPlainWork(store);
  const calls = [
    'SELECT write(clock(NULL) + 9000, NULL, NULL, NULL, NULL, NULL)',
    'SELECT sweep(clock(NULL) + 9000, NULL, 0, 10)',
    `SELECT get_operations(NULL, '{a}', false, false)`,
  ];
  for (const use of Object.values(FIRST_USES)) {
    for (const call of calls) expect((await old.query(call)).rowCount).toBe(1);
    await store.write(use(lease));
    for (const call of calls) await expect(old.query(call)).rejects.toMatchObject({ code: '57P03', message: TOO_OLD });
    await old.query('TRUNCATE new_features_used');
  }
});

test("an old gateway's keepAfterFetch is applied", async () => {
  const { namespace, store, submit, drain } = await open();
  await submit('a');
  await drain();
  const action = JSON.stringify({ kind: 'shorten', keepForMs: 0 });
  await (await connect()).query(`SELECT ${namespace}.act(${namespace}.clock(NULL) + 9000, NULL, '${action}', '{a}')`);
  await store.sweep(10);
  expect(await store.get(['a'])).toEqual([undefined]);
});

test('an upgrade replaces the routines and keeps the data, and a newer schema is refused', async () => {
  const { namespace, submit } = await open();
  await submit('a');
  const admin = await connect();
  await admin.query(`DROP FUNCTION ${namespace}.claim`);
  MIGRATIONS.push('');
  try {
    expect(await (await open(namespace)).drain()).toEqual(['a']);
  } finally {
    MIGRATIONS.pop();
  }
  expect(await refusal(server.url, namespace)).toContain('newer than this Raincheck');
});

test('each wrong address gets its own message, without the password', async () => {
  const [closed] = await freePorts(1);
  const admin = await connect();
  await admin.query("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  await admin.query('CREATE SCHEMA shop; CREATE TABLE shop.queue (id int)');
  expect(await refusal(at('me:hunter2', 'postgres', closed))).toContain(`127.0.0.1:${closed} (connection refused)`);
  expect(await refusal(at('me:hunter2'))).toContain('refused the login');
  expect(await refusal(at('me'))).toContain('refused the login');
  expect(await refusal(at('postgres:hunter2', 'nowhere'))).toContain('no such database');
  expect(await refusal(at('postgres', 'latin'))).toContain('UTF8');
  expect(await refusal(at('postgres:hunter2', 'postgres?sslmode=verify-full'))).toMatch(/has no TLS.*sslmode=disable/);
  expect(await refusal(at('postgres:hunter2', 'postgres?sslmode=require&sslkey=hunter2'))).toContain('sslkey (ENOENT)');
  expect(await refusal('postgres:hunter2')).toContain('not a Postgres URL');
  expect(await refusal(server.url, 'shop')).toContain('another --namespace');
  expect(await refusal(server.url, 'pg_mine')).toContain('another --namespace');
  expect(await refusal(server.url, 'n'.repeat(64))).toContain('63');
});

test.each(['/', '?', '#', '@', '%', ' ', ':', '@x/', '/?a=', '?a='])(
  'a password with a bare "%s" is never shown',
  async (odd) => {
    // With digits first, the user and password could be taken for a host and port.
    for (const start of ['hunter', server.port]) {
      expect(await refusal(at(`localhost:${start}${odd}secret`))).toMatch(/percent-encode|refused the login/);
    }
  },
);

test('commits are synchronous and READ COMMITTED, whatever the defaults of the database', async () => {
  const admin = await connect();
  await admin.query('CREATE DATABASE lax');
  await admin.query(`ALTER DATABASE lax SET synchronous_commit = off;
    ALTER DATABASE lax SET default_transaction_isolation = serializable`);
  const { namespace, submit, drain } = await open(newName(), at('postgres', 'lax'));
  const lax = await connect(at('postgres', 'lax'));
  await lax.query(`CREATE TABLE seen (settings text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO public.seen VALUES (current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'));
      RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON ${namespace}.operations INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION note()`);
  await Promise.all([submit('a'), submit('b')]);
  await drain();
  expect((await lax.query('TABLE seen')).rows).toEqual(Array(4).fill({ settings: 'on, read committed' }));
});

test('handles that outlive their schema take the id of the one that replaces it', async () => {
  const worker = await open();
  const gateway = await open(worker.namespace);
  await (await connect()).query(`DROP SCHEMA ${worker.namespace} CASCADE`);
  const newcomer = await open(worker.namespace);
  expect(newcomer.store.id).not.toBe(worker.store.id);
  await newcomer.submit('a');
  expect(await worker.drain()).toEqual(['a']);
  await gateway.store.sweep(1);
  expect([worker.store.id, gateway.store.id]).toEqual([newcomer.store.id, newcomer.store.id]);
});
