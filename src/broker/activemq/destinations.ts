/** Maps our names to ActiveMQ's, in which a comma makes a list, `*` and `>` are wildcards, and `?` begins options. */
import { type Destination, queueNames, workName } from '../broker.js';

/** ActiveMQ closes a connection that sends a header line of more than 10 KiB. */
export const MAX_HEADER_BYTES = 10_000;

const REPLY_ADDRESS = /^(\/(?:remote-temp-)?(?:queue|topic)\/)?(.*)$/s;

export const queueNamed = (name: string): string => `/queue/${name}`;

/** ActiveMQ's management names turn `:` into `_`, so without escapes two tasks could collide. */
export function workQueue(namespace: string, task: string): string {
  return queueNamed(workName(namespace, task.replace(/[^\w.-]/g, percentEncode)));
}

/** Joins queues into as few lists as fit in a header. The queues of one subscription share its prefetch. */
export function compositeDestinations(queues: string[]): string[] {
  const lists: string[] = [];
  for (const queue of queues) {
    const last = lists.at(-1);
    if (last && last.length + queue.length < MAX_HEADER_BYTES) lists[lists.length - 1] = `${last},${queue}`;
    else lists.push(queue);
  }
  return lists;
}

export function replyDestination(address: string): string {
  const [, kind = '/queue/', name = ''] = REPLY_ADDRESS.exec(address) as RegExpExecArray;
  return kind + name.replace(/[,*>?\p{Cc}]/gu, percentEncode);
}

export function headersFor(namespace: string, to: Destination): Record<string, string | undefined> {
  switch (to.kind) {
    case 'work':
      return { destination: workQueue(namespace, to.task) };
    case 'outcomes':
      return { destination: queueNamed(queueNames(namespace).outcomes), task: to.task, status: to.status };
    case 'dead':
      return { destination: queueNamed(queueNames(namespace).dead) };
    case 'reply':
      return { destination: replyDestination(to.address.name), 'correlation-id': to.address.correlationId };
  }
}

function percentEncode(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
}
