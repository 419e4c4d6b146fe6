import { vi } from 'vitest';
import { NO_AWS_ACCOUNT } from '../rig/raincheck.js';

/** Replaces this process's AWS variables with `env`, so that no test uses the credentials of the user who runs it. */
export function useAws(env: Record<string, string>) {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ ...NO_AWS_ACCOUNT, ...env })) vi.stubEnv(name, value);
}
