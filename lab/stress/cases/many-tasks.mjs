import { drainRate, onEveryStore } from '../crowd.mjs';
import { MANY } from '../crowd-tasks.mjs';

const BACKLOG = 100_000;
/** Each task's rows are scattered among the others', so a claim touches more pages. That costs SQLite most. */
const LEAST_RATIO = { sqlite: 0.45, redis: 0.7, postgres: 0.65 };

export const manyTasks = onEveryStore(async (name, check) => {
  const one = await drainRate(name, BACKLOG, 1);
  const many = await drainRate(name, BACKLOG, MANY);
  const rates = `${Math.round(many)}/s over ${MANY} tasks, and ${Math.round(one)}/s with one`;
  check(`${rates}: ${(many / one).toFixed(2)}x`, many / one >= LEAST_RATIO[name]);
});
