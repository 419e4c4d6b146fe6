/** Runs `work` one round at a time. Callers share the next round, so each gets one that began after its call. */
export function inRounds(work: () => Promise<unknown>): () => Promise<unknown> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<unknown> | undefined;
  const begin = (): Promise<unknown> => {
    next = undefined;
    current = work();
    return current;
  };
  return () => {
    next ??= current.then(begin, begin);
    return next;
  };
}
