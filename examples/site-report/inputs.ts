/** The inputs that a report and its parts have in common. */
import { z } from 'zod';
import { MOST_STEPS } from './funnel.js';

const pathPrefix = z.string().max(1000).startsWith('/', 'A step is a path prefix, such as "/pricing".');

export const logName = z.string().min(1).max(1000);

export const readingOptions = {
  funnel: z.array(pathPrefix).max(MOST_STEPS).optional().describe('Path prefixes, in the order of a visit.'),
  clientField: z
    .string()
    .regex(/^(before|after):[1-9]\d{0,2}$/, 'Name a field as "before:1" or "after:3".')
    .optional()
    .describe("The field that holds the client's address, for a log that does not show which."),
};
