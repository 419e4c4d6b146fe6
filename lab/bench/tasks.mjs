import { task } from '../../dist/index.js';
import { handle, TASK } from './workload.mjs';

export const double = task({ name: TASK, run: handle });
