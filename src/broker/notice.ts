/** Tells a worker to claim one operation of a task. `id` is the likely one, but the store decides which it gets. */
export interface Notice {
  task: string;
  id: string;
  /** Counts the task's notices, from 1. */
  number: number;
}

/** Undefined for a message that is not ours. */
export function readNotice(body: Uint8Array): Notice | undefined {
  try {
    const notice = JSON.parse(Buffer.from(body.buffer, body.byteOffset, body.length).toString()) as Notice;
    return typeof notice.task === 'string' && Number.isSafeInteger(notice.number) ? notice : undefined;
  } catch {
    return undefined;
  }
}
