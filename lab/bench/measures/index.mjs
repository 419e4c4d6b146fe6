import { drain } from './drain.mjs';
import { latency } from './latency.mjs';
import { roundTrips } from './round-trips.mjs';
import { submits } from './submits.mjs';

/**
 * A measure has a `name`, a `title` for the chart, `describe(plan)`, and `run(system, plan, sandbox)`: a rate a second,
 * or so many of its `unit`.
 */
export const MEASURES = [roundTrips, submits, drain, latency];
