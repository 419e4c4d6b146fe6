import type { flowApi } from './flow-api.js';

/** Submits `trunk`, and waits until it has a running grandchild, a delayed one and one that waits for a signal. */
export async function growFamily(api: ReturnType<typeof flowApi>) {
  const trunk = await api.submit('trunk');
  const [[detached], [branch]] = [await api.started(trunk, 'kept'), await api.started(trunk, 'branch')];
  const [[running], [delayed], [waiting]] = await Promise.all(
    ['busy', 'identifies', 'kept'].map((task) => api.started(branch, task)),
  );
  await api.noted(running, 'began');
  for (const id of [trunk, detached, waiting]) await api.waiting(id, 'signal');
  await api.waiting(branch, 'children');
  return { trunk, detached, running, awaited: [branch, running, delayed, waiting] };
}
