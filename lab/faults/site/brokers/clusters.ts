/** Brokers of three nodes, of which one fails at a time. The URL lists all three, with no proxy between. */
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findKcat, newKafkaCluster } from '../../../../test/services/kafka.js';
import { freePorts } from '../../../../test/services/program.js';
import { startRabbitmqCluster } from '../../../../test/services/rabbitmq.js';
import { within } from '../../../within.mjs';
import type { FaultKind, Inject, Server } from '../../fault.js';
import type { OpenBroker } from './broker.js';

const PATIENCE_SECONDS = 180;
/** Often long enough for the other nodes to take over, and sometimes not. */
const DOWN_MS = [500, 8000] as const;

type Node = Server & { port: number; kill(): Promise<void> };

const hostsOf = (nodes: Node[]): string => nodes.map(({ port }) => `127.0.0.1:${port}`).join();

export const kafkaCluster: OpenBroker = async (defer) => {
  const kcat = findKcat() as string;
  const nodes = await newKafkaCluster(defer, (await freePorts(1))[0]);
  await Promise.all(nodes.map((node) => node.start()));
  const isInSync = async (node: Node): Promise<boolean> => {
    const { stdout } = await promisify(execFile)(kcat, ['-b', hostsOf([node]), '-L', '-J', '-m', '30']);
    const { brokers, topics } = JSON.parse(stdout);
    const partitions = topics.flatMap((topic) => topic.partitions);
    return brokers.length === 3 && partitions.every(({ isrs, replicas }) => isrs.length === replicas.length);
  };
  return { url: `kafka://${hostsOf(nodes)}?partitions=4`, faults: nodeFaults(nodes, isInSync) };
};

/** Whether the node sees three nodes, and each quorum queue has a leader and three members that follow it. */
const RABBITMQ_IS_WHOLE = `
  Roles = fun(Queue) ->
    {Name, _} = amqqueue:get_pid(Queue),
    lists:sort([rpc:call(Node, ets, lookup_element, [ra_state, Name, 2], 2000) || Node <- rabbit_nodes:all_running()])
  end,
  length(rabbit_nodes:all_running()) =:= 3 andalso
    lists:all(fun(Queue) -> Roles(Queue) =:= [follower, follower, leader] end, rabbit_amqqueue:list_by_type(quorum))`;

export const rabbitmqCluster: OpenBroker = async (defer) => {
  const nodes = await startRabbitmqCluster(defer);
  const isInSync = async (node: (typeof nodes)[0]) => (await node.evaluate(RABBITMQ_IS_WHOLE)) === 'true';
  return { url: `amqp://${hostsOf(nodes)}`, faults: nodeFaults(nodes, isInSync) };
};

/** `isInSync` says whether, as that node sees it, every node has its copy of everything. */
function nodeFaults<Each extends Node>(nodes: Each[], isInSync: (node: Each) => Promise<boolean>): FaultKind[] {
  async function whole(): Promise<void> {
    let failure = '';
    const ask = (node: Each) =>
      isInSync(node).catch((error) => {
        failure = error.message;
      });
    for (const node of nodes) {
      // Each question starts a program, so they are spaced out.
      if (!(await within(PATIENCE_SECONDS, async () => (await ask(node)) || sleep(400))))
        throw new Error(`The broker's nodes were not in sync within ${PATIENCE_SECONDS} s. ${failure}`);
    }
  }
  const fail =
    (harm: 'kill' | 'freeze', mend: 'restart' | 'thaw'): Inject =>
    async (random, struck) => {
      const node = random.pick(nodes);
      await whole();
      struck();
      await node[harm]();
      await sleep(random.between(...DOWN_MS));
      await node[mend]();
      await whole();
    };
  return [
    ['broker node killed', 8, fail('kill', 'restart')],
    ['broker node paused', 2, fail('freeze', 'thaw')],
  ];
}
