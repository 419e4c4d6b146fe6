import type { History, Series } from '../../src/protocol/stats.js';

export type Points = (number | null)[];

export function sum(points: Points): number {
  return points.reduce<number>((total, point) => total + (point ?? 0), 0);
}

/** One task's series or, with no name, those of all together. Times are weighted by the attempts that ended. */
export function seriesOf({ tasks }: History, name?: string): Series | undefined {
  if (name !== undefined) return tasks.find(({ task }) => task === name);
  const steps = tasks[0]?.succeeded.map((_, step) => step);
  if (!steps) return undefined;
  const measured = (field: keyof Series, step: number): Series[] => tasks.filter((task) => task[field][step] !== null);
  const total = (field: keyof Series, step: number): number => sum(tasks.map((task) => task[field][step] ?? 0));
  const mean = (field: keyof Series, step: number): number | null => {
    const some = measured(field, step);
    const weight = (task: Series): number =>
      sum([task.succeeded, task.failed, task.retried].map((of) => of[step] ?? 0)) || 1;
    return some.length === 0
      ? null
      : sum(some.map((task) => (task[field][step] ?? 0) * weight(task))) / sum(some.map(weight));
  };
  return {
    queued: steps.map((step) => (measured('queued', step).length === 0 ? null : total('queued', step))),
    succeeded: steps.map((step) => total('succeeded', step)),
    failed: steps.map((step) => total('failed', step)),
    retried: steps.map((step) => total('retried', step)),
    waitMs: steps.map((step) => mean('waitMs', step)),
    runMs: steps.map((step) => mean('runMs', step)),
  };
}

export function perMinute(points: number[], stepMs: number): number[] {
  return points.map((point) => (point * 60_000) / stepMs);
}

/** The rate per minute over the last minute or, if steps are longer, over the last step. */
export function lastMinute(points: number[], stepMs: number): number {
  const recent = perMinute(points.slice(-Math.ceil(60_000 / stepMs)), stepMs);
  return sum(recent) / (recent.length || 1);
}

/** Blanks out runs of zeros, where a red line would look like trouble. */
export function spikesOf(points: number[]): Points {
  return points.map((point, step) => (point || points[step - 1] || points[step + 1] ? point : null));
}

/** Sums adjacent points, to leave at most `most`. Any remainder is dropped from the oldest end. */
export function downsample(points: number[], most: number): number[] {
  const size = Math.ceil(points.length / most);
  const whole = points.slice(points.length % size);
  return Array.from({ length: whole.length / size }, (_, at) => sum(whole.slice(at * size, (at + 1) * size)));
}
