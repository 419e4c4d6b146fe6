/** `ctx.transaction` inside a step, on SQLite and Postgres. Each task writes rows under its id, in the table it is given. */
import { TaskError, task } from 'raincheck';
import { awaitKill } from './notes.js';

/** Runs a statement, and gives its rows to `then`. A transaction on SQLite must be synchronous. */
function query(db, sql, then) {
  if (db.query) return db.query(sql).then(({ rows }) => then(rows));
  const statement = db.prepare(sql);
  return then(statement.reader ? statement.all() : statement.run());
}

const write = ({ table }, ctx, label, then = () => ctx.attempt) =>
  ctx.transaction((db) => query(db, `INSERT INTO ${table} VALUES ('${ctx.id}', '${label}')`, then));

function refuse(): never {
  throw new TaskError('refused', 'No.');
}

export const createsTable = task({
  name: 'creates-table',
  run: ({ table }, ctx) =>
    ctx.transaction((db) => query(db, `CREATE TABLE ${table} (id text, label text)`, () => table)),
});

export const rows = task({
  name: 'rows',
  run: ({ table, id }, ctx) =>
    ctx.transaction((db) =>
      query(db, `SELECT label FROM ${table} WHERE id = '${id}'`, (found) => found.map(({ label }) => label)),
    ),
});

export const commitsWhole = task({
  name: 'commits-whole',
  async run(input, ctx) {
    const committedBy = await ctx.step('pay', () => write(input, ctx, 'paid'));
    await awaitKill(ctx);
    return { committedBy, finishedBy: ctx.attempt };
  },
});

export const commitsPart = task({
  name: 'commits-part',
  run: (input, ctx) =>
    ctx.step('pay', async () => {
      const committedBy = await write(input, ctx, 'paid');
      await awaitKill(ctx);
      return { committedBy, finishedBy: ctx.attempt };
    }),
});

const STEPS = {
  whole: (transact) => transact,
  part: (transact) => async () => ({ paid: await transact() }),
};

/** One step's transaction throws. The handler catches that, and commits another. */
export const rollsBack = task({
  name: 'rolls-back',
  async run(input, ctx) {
    const step = (name, then?) =>
      ctx.step(
        name,
        STEPS[input.as](() => write(input, ctx, name, then)),
      );
    const error = await step('refused', refuse).catch((caught) => caught);
    await step('compensated');
    return error.code;
  },
});
