/** The settings that the site, the workload and the checker share. */

/** The lease is short so that recovery from each fault is quick. */
export const LEASE_MS = 1500;
export const RETRIES = 3;
/** Each worker's slots under `--short`. */
export const FEW_SLOTS = 2;

export const SERIAL_TASKS = ['serial', 'blocking'];
export const isAtMostOnce = (task: string | undefined): boolean => task?.endsWith('once') === true;

/** The tenants that callers belong to. `HOG` only crashes its handlers and fills its own limit. */
export const TENANTS = ['acme', 'globex', 'initech'];
export const HOG = 'hog';
export const ADMIN = 'default';
export const keyOf = (name: string): string => `the-key-that-belongs-to-${name}`;

/** `active` and `activePerKey` belong to the task `gated`, `running` to `capped`, and the rates to `rated`. */
export const LIMITS = {
  active: { acme: 8, globex: 4, initech: 4, hog: 2 } as Record<string, number>,
  activePerKey: 2,
  running: 3,
  rate: { max: 6, per: 300 },
  ratePerKey: { max: 2, per: 300 },
};

export const TICK_SECONDS = 5;
export const TICK_CRON = `*/${TICK_SECONDS} * * * * *`;
