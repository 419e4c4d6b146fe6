/** Lints the SQL where it is installed, since only there can the tables and columns in a routine's body be checked. */
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { ROUTINES } from '../../src/store/postgres/routines/index.js';
import { findPostgres } from '../services/postgres.js';
import { findProgram } from '../services/program.js';
import { postgresSite } from './site.js';

const { test, connect, open } = postgresSite({ fsync: 'off' });
const libraries = join(dirname(findPostgres() ?? ''), '../lib');
const linter = findProgram(
  'plpgsql_check',
  'plpgsql_check.so',
  [libraries],
  'apt-get install postgresql-15-plpgsql-check',
);

test.skipIf(!linter)('plpgsql_check finds nothing wrong in the routines', async () => {
  const [{ namespace }, admin] = [await open(), await connect()];
  await admin.query(`CREATE EXTENSION plpgsql_check; SET search_path = ${namespace}, public`);
  // A migration turns off check_function_bodies. This time it is on, which checks the routines in plain SQL.
  await admin.query(ROUTINES);
  const { rows } = await admin.query(`
    SELECT format('%s, line %s: %s', proname, lineno, message) AS finding
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang LEFT JOIN pg_trigger t ON tgfoid = p.oid,
      plpgsql_check_function_tb(p.oid, coalesce(tgrelid, 0), fatal_errors => false)
    WHERE pronamespace = '${namespace}'::regnamespace AND lanname = 'plpgsql'
      AND message <> 'never read variable "_ignored"'`);
  expect(rows.map(({ finding }) => finding)).toEqual([]);
});
