import type { GroupPartitionsAssigner } from '@platformatic/kafka';

/**
 * Assigns each topic's partitions in turn to the members that subscribe to it. The client's own assigner assumes that
 * every member has the group leader's topics, which is untrue with `--only`.
 */
export const assignRoundRobin: GroupPartitionsAssigner = (_leader, members, _leadersTopics, metadata) => {
  const assigned = [...members.values()]
    .toSorted((a, b) => a.memberId.localeCompare(b.memberId))
    .map(({ memberId, topics = [] }) => ({ memberId, topics, assignments: new Map() }));
  let turn = 0;
  for (const [topic, { partitionsCount }] of metadata.topics) {
    const subscribers = assigned.filter(({ topics }) => topics.includes(topic));
    for (const { assignments } of subscribers) assignments.set(topic, { topic, partitions: [] });
    for (let index = 0; index < partitionsCount; index++) {
      subscribers[turn++ % subscribers.length]?.assignments.get(topic).partitions.push(index);
    }
  }
  return assigned;
};
