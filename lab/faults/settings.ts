/** The settings that the site, the workload and the checker share. */

/** The lease is short so that recovery from each fault is quick. */
export const LEASE_MS = 1500;
export const RETRIES = 3;
/** Each worker's slots under `--short`. */
export const FEW_SLOTS = 2;

export const SERIAL_TASKS = ['serial', 'blocking'];
