/** The settings that the site, the workload and the checker share. */

/** The lease is short so that recovery from each fault is quick. */
export const LEASE_MS = 1500;
export const RETRIES = 3;

export const SERIAL_TASKS = ['serial', 'blocking'];
