import { task } from '../../dist/index.js';
import { handleInSteps, TASK } from './workload.mjs';

export const double = task({
  name: TASK,
  run: (input, ctx) => handleInSteps(input, (name, work) => ctx.step(name, work)),
});
