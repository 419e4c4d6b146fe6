import { formatSize } from '../../protocol/size.js';
import type { Operation, Progress } from '../../protocol/wire.js';
import { printable } from './text.js';
import { progressText, statusText, waitText } from './views.js';

const BAR_WIDTH = 24;

/** Describes a pending operation in one line, with a bar if its handler has reported a total. */
export function progressLine(operation: Operation): string {
  const { status, attempt, progress, waitsFor } = operation;
  if (status !== 'running') return printable(statusText(operation));
  const parts = [progress?.total ? bar(progress.done / progress.total) : status];
  if (attempt > 1 && !waitsFor) parts.push(`(attempt ${attempt})`);
  if (progress) parts.push(progressText(progress));
  return printable(parts.join(' ') + waitText(operation));
}

export function uploadLine({ done, total }: Progress): string {
  return total ? `${bar(done / total)} sent ${formatSize(done)} of ${formatSize(total)}` : `sent ${formatSize(done)}`;
}

function bar(fraction: number): string {
  const bounded = Math.min(1, Math.max(0, fraction));
  const filled = '█'.repeat(Math.floor(bounded * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${filled} ${`${Math.floor(bounded * 100)}%`.padStart(4)}`;
}
