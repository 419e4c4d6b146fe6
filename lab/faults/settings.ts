/** The settings that the site, the workload and the checker share. */

/** Short, so that a fault is soon over. */
export const LEASE_MS = 1500;
export const RETRIES = 3;

export const SERIAL_TASKS = ['serial', 'blocking'];
