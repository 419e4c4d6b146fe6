/** Three nodes, whose own default is one replica. Each test leaves the cluster as the next expects it. */
import { Admin, ConnectionPool, compatibilityPartitioner } from '@platformatic/kafka';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { replaySubmits } from '../../src/broker/open.js';
import { type KafkaServer, newKafkaCluster } from '../services/kafka.js';
import { freePorts, scope } from '../services/program.js';
import { kcatAt, libraryClient } from './kafka-kcat.js';
import { openLink } from './link.js';
import { range } from './site.js';

export function testCluster(single: KafkaServer) {
  const { defer, cleanUp } = scope();
  afterAll(cleanUp);
  let nodes: Awaited<ReturnType<typeof newKafkaCluster>>;
  const kcat = kcatAt(() => single.port);
  const urlOf = (...ids: number[]) => `kafka://${ids.map((id) => `127.0.0.1:${nodes[id - 1].port}`)}?partitions=3`;
  const replicasOf = async (namespace: string) =>
    new Set((await kcat.partitions(namespace)).map(({ replicas }) => replicas.length));

  const openAdmin = () => libraryClient(Admin, single.port);

  /** Topics that someone else might have made: one replica each, with partition `n` on the `n`th of these nodes. */
  async function createUnreplicated(namespace: string, topics: Record<string, number[]>) {
    const admin = openAdmin();
    for (const [name, ids] of Object.entries(topics)) {
      const assignments = ids.map((id, partition) => ({ partition, brokers: [id] }));
      await admin.createTopics({ topics: [`${namespace}.${name}`], assignments });
    }
  }

  /** A namespace whose workers' group is coordinated by some other node than this. */
  async function coordinatedApartFrom(node: number, prefix: string) {
    const keys = range(20).map((n) => `${prefix}${n}.workers`);
    const coordinators = await openAdmin().findCoordinator({ keyType: 0, keys });
    const { key, nodeId } = coordinators.find((each) => each.nodeId !== node);
    return { namespace: key.split('.')[0], nodeId };
  }

  test('after a wipe the topics are made again, with three replicas though one node is late', async () => {
    const { namespace, carries } = await openLink(`${single.url}?partitions=3`);
    await single.kill();
    nodes = await newKafkaCluster(defer, single.port);
    await Promise.all([nodes[0].start(), nodes[1].start()]);
    await nodes[2].start();
    await carries();
    expect(await replicasOf(namespace)).toEqual(new Set([3]));
  });

  test('a leader that we cannot reach, though the cluster can, holds up only its partitions', async () => {
    const { namespace } = await coordinatedApartFrom(2, 'cut');
    await createUnreplicated(namespace, { 'work.a': [1, 2, 3] });
    const [closed] = await freePorts(1);
    const { get } = ConnectionPool.prototype;
    const detour = vi.spyOn(ConnectionPool.prototype, 'get').mockImplementation(function (broker, callback) {
      return get.call(this, broker.port === nodes[1].port ? { ...broker, port: closed } : broker, callback);
    });
    onTestFinished(() => detour.mockRestore());

    const { lines, heard, notify } = await openLink(`${urlOf(1)}&replicas=1`, namespace);
    const first = await Promise.allSettled([...'abc'].map((body) => notify(body)));
    expect(first.map(({ status }) => status).toSorted()).toEqual(['fulfilled', 'fulfilled', 'rejected']);
    await notify(...'def');
    await expect.poll(() => heard).toHaveLength(5);
    await expect
      .poll(() => lines.warn)
      .toEqual([expect.stringMatching(`read from .*:${nodes[1].port} .*ECONNREFUSED`)]);
    expect(lines.error).toEqual([]);
  });

  test('partitions with no leader stop nothing else, and are read when it is back', async () => {
    await createUnreplicated('thin', { 'work.a': [1, 2, 3], outcomes: [1, 2, 3], submit: [3] });
    await expect.poll(() => kcat.partitions('thin')).toHaveLength(7);
    await kcat.run(['-P', '-t', 'thin.work.a', '-p', '2'], 'stranded\n');
    nodes[2].freeze();
    const leaderless = async () => (await kcat.partitions('thin')).filter(({ leader }) => leader < 0);
    await expect.poll(leaderless, { timeout: 60_000 }).toHaveLength(3);

    // The first host of this list takes connections, and says nothing.
    const { link, lines, heard, notify, carries } = await openLink(urlOf(3, 1, 2), 'thin');
    await carries();
    const notices = range(9).map(String);
    await notify(...notices);
    await expect.poll(() => heard).toEqual(expect.arrayContaining(notices));
    expect(lines.warn).toEqual(
      expect.arrayContaining([
        expect.stringMatching(
          /fewer than 3 replicas.*: thin\.outcomes \(1\), thin\.submit \(1\), thin\.work\.a \(1\)\./,
        ),
        expect.stringMatching(/no leader.*: thin\.outcomes \(2\), thin\.submit \(0\), thin\.work\.a \(2\)\./),
      ]),
    );
    // It was missing, and was made while a node was down.
    expect((await kcat.partitions('thin')).find(({ topic }) => topic === 'thin.dead').replicas).toHaveLength(3);

    const keyFor = (partition: number) =>
      range(50)
        .map(String)
        .find((key) => compatibilityPartitioner({}, Buffer.from(key)) % 3 === partition);
    const outcome = (partition: number, anyOrder = false) =>
      link.publish([
        { to: { kind: 'outcomes', task: 'a', status: 'failed', key: keyFor(partition), anyOrder }, body: '{}' },
      ]);
    const sent = await Promise.allSettled([outcome(0), outcome(2), outcome(2, true), outcome(1)]);
    expect(sent.map(({ reason }) => reason?.message)).toEqual([
      undefined,
      'partition 2 of thin.outcomes has no leader',
      undefined,
      undefined,
    ]);
    const replay = replaySubmits({ url: urlOf(1), namespace: 'thin', from: { offset: 0 }, run: false });
    await expect(replay.next()).rejects.toThrow('Partition 0 of thin.submit has no leader.');

    nodes[2].thaw();
    await expect.poll(() => heard).toContain('stranded');
    await expect.poll(() => outcome(2)).toBeUndefined();
    expect((await kcat.records('thin.outcomes')).filter(({ partition }) => partition === 2)).toHaveLength(1);
  });

  test("work goes on when the node that we ask, and our group's coordinator, is killed", async () => {
    const { namespace, nodeId } = await coordinatedApartFrom(1, 'safe');
    const { lines, heard, notify, carries } = await openLink(urlOf(nodeId, 1), namespace);
    await carries();
    await nodes[nodeId - 1].kill();

    const notices = range(9).map(String);
    await expect.poll(() => notify(...notices)).toBeUndefined();
    await expect.poll(() => heard, { timeout: 60_000 }).toEqual(expect.arrayContaining(notices));
    expect(await replicasOf(namespace)).toEqual(new Set([3]));
    expect(lines.warn.join()).not.toContain('replicas');
  });
}
