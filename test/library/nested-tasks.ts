/** Handlers that submit through a Raincheck which was given no store. */
import { createRaincheck, task } from 'raincheck';

export const inner = task({
  name: 'inner',
  run: async (input, ctx) => (input === 'file' ? ctx.file('a.txt', input) : input),
});
const atTopLevel = createRaincheck({ tasks: [inner] });

export const outer = task({
  name: 'outer',
  async run({ options, text = 'heard', transaction, remove }) {
    const raincheck = options ? createRaincheck({ tasks: [inner], ...options }) : atTopLevel;
    try {
      const { id } = transaction ? await submitWithin(raincheck, transaction) : await raincheck.submit(inner, text);
      const result = await raincheck.result(id);
      if (remove) await raincheck.delete(id);
      return { id, result };
    } catch (error) {
      return { refused: error.message };
    } finally {
      if (options) await raincheck.close();
    }
  },
});

async function submitWithin(raincheck, path) {
  const db = new (await import('better-sqlite3')).default(path);
  db.exec('BEGIN IMMEDIATE');
  const operation = await raincheck.submit(inner, 'heard', { transaction: db });
  db.exec('COMMIT').close();
  return operation;
}
