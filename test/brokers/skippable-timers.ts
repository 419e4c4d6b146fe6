import { onTestFinished, vi } from 'vitest';

/** New timers run as usual, but the returned function can also advance them, past a broker's timeouts. */
export function useSkippableTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return (ms: number) => vi.advanceTimersByTimeAsync(ms);
}
