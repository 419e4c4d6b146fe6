import { workName } from '../broker.js';

const ESCAPES: Readonly<Record<string, string>> = { '-': '--', _: '-_', ':': '-c' };
/** The client drops these topics from its metadata, and then throws an uncatchable error if one is used. */
const INTERNAL = ['__consumer_offsets', '__transaction_state', '__share_group_state'];

/** Whether a topic of a user's could have this name. */
export function isTopicName(name: string): boolean {
  return /^(?!\.\.?$)[\w.-]{1,249}$/.test(name) && !INTERNAL.includes(name);
}

export function groupNames(namespace: string): Record<'workers' | 'gateways', string> {
  return { workers: `${namespace}.workers`, gateways: `${namespace}.gateways` };
}

/**
 * Kafka allows no colon in a topic, and treats dots and underscores as colliding. So a task's name with a colon or an
 * underscore is escaped, and marked with a leading dash, which no task's name has.
 */
export function workTopic(namespace: string, task: string): string {
  const escaped = `-${task.replace(/[-_:]/g, (char) => ESCAPES[char] as string)}`;
  return workName(namespace, /[_:]/.test(task) ? escaped : task);
}
