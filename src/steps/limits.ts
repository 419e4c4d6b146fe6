export const MAX_STEPS = 10_000;
/** The values of an operation's steps and signals, and the results of its children. Every replay reads them all. */
export const MAX_STORED_BYTES: number = 64 * 2 ** 20;
export const MAX_DEPTH = 32;
export const MAX_MAP_INPUTS = 100_000;
export const MAX_NAME_LENGTH = 255;

export function isStepName(name: unknown): name is string {
  return typeof name === 'string' && name.length > 0 && name.length <= MAX_NAME_LENGTH;
}
