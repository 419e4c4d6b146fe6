/** A throwaway Apache Kafka: one KRaft node or three, run from its jars. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Certificate } from './certificate.js';
import {
  type Defer,
  findProgram,
  freePorts,
  newFolder,
  PATH,
  SERVERS,
  serverControls,
  startProgram,
} from './program.js';

export const findKcat = () => findProgram('kcat', 'kcat', PATH, 'apt-get install kcat');
export const findKafka = () =>
  findProgram('Java', 'java', PATH, 'apt-get install default-jre-headless') &&
  findProgram('Kafka', 'kafka_2.13-4.1.0.jar', [join(SERVERS, 'kafka/libs')], '.ci/install-servers');

export interface KafkaSetup {
  /** Adds two TLS ports. One requires this login, by PLAIN or SCRAM-SHA-512, and the other a client certificate. */
  secure?: { certificate: Certificate; user: string; password: string };
  /** The port that Kafka advertises to its clients, for when it is behind a proxy. */
  advertisedPort?: number;
}

const newClusterId = () => randomBytes(16).toString('base64url');

/** A node that is both broker and controller. `voters` lists the controller port of each node, from node 1. */
function newNode(defer: Defer, id: number, port: number, voters: number[], more: object) {
  const folder = newFolder(defer);
  const [file, data] = [join(folder, 'server.properties'), join(folder, 'data')];
  const { listeners = [], ...others } = more as { listeners?: string[] };
  writeProperties(file, {
    'process.roles': 'broker,controller',
    'node.id': id,
    'log.dirs': data,
    listeners: [`PLAINTEXT://127.0.0.1:${port}`, `CONTROLLER://127.0.0.1:${voters[id - 1]}`, ...listeners],
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': voters.map((at, index) => `${index + 1}@127.0.0.1:${at}`),
    'offsets.topic.replication.factor': voters.length,
    'offsets.topic.num.partitions': voters.length,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'log.cleaner.dedupe.buffer.size': 2 ** 21,
    ...others,
  });
  const java = [
    ...['-Xmx512m', '-Xmn64m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'],
    ...['-XX:+UnlockDiagnosticVMOptions', '-XX:-BytecodeVerificationRemote'],
    ...['-cp', join(dirname(findKafka() as string), '*')],
    // Log the ready line, but not the thousands of lines about partitions.
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
    '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
  ];
  const server = serverControls(
    data,
    () => startProgram('java', [...java, 'kafka.Kafka', file], defer),
    ({ printed }) => printed(/Kafka Server started/),
  );
  return {
    ...server,
    start: server.restart,
    port,
    /** Formats the data folder. Kafka's storage tool starts another JVM, so it is used only to add a SCRAM user. */
    async format(clusterId: string, scram?: string) {
      rmSync(data, { recursive: true, force: true });
      mkdirSync(data);
      if (!scram)
        return writeProperties(join(data, 'meta.properties'), { version: 1, 'cluster.id': clusterId, 'node.id': id });
      const format = ['format', `--cluster-id=${clusterId}`, '-c', file, '--add-scram', scram];
      await promisify(execFile)('java', [...java, 'kafka.tools.StorageTool', ...format]);
    },
  };
}

export async function startKafka(defer: Defer, { secure, advertisedPort }: KafkaSetup = {}) {
  const [port, controllerPort, saslPort, mutualPort] = await freePorts(4);
  const node = newNode(defer, 1, port, [controllerPort], {
    ...(advertisedPort && { 'advertised.listeners': `PLAINTEXT://127.0.0.1:${advertisedPort}` }),
    ...(secure && {
      listeners: [`SASL_SSL://127.0.0.1:${saslPort}`, `SSL://127.0.0.1:${mutualPort}`],
      ...secureSettings(newFolder(defer), secure),
    }),
  });
  /** Restarts Kafka as a new, empty cluster on the same ports. */
  async function comeBackEmpty() {
    await node.kill();
    await node.format(newClusterId(), secure && `SCRAM-SHA-512=[name=${secure.user},password=${secure.password}]`);
    await node.start();
  }

  await comeBackEmpty();
  return { ...node, url: `kafka://127.0.0.1:${port}`, saslPort, mutualPort, comeBackEmpty };
}

/** Returns three unstarted nodes. Start them together, since a quorum needs two. The first listens on `port`. */
export async function newKafkaCluster(defer: Defer, port: number) {
  const [second, third, ...voters] = await freePorts(5);
  const settings = { 'broker.heartbeat.interval.ms': 300, 'broker.session.timeout.ms': 4000 };
  const nodes = [port, second, third].map((at, index) => newNode(defer, index + 1, at, voters, settings));
  const clusterId = newClusterId();
  for (const node of nodes) await node.format(clusterId);
  return nodes;
}

function writeProperties(file: string, properties: object) {
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(file, lines.join(''));
}

function secureSettings(folder: string, { certificate, user, password }: NonNullable<KafkaSetup['secure']>) {
  const keystore = join(folder, 'keystore.pem');
  writeFileSync(keystore, Buffer.concat([readFileSync(certificate.key), readFileSync(certificate.cert)]));
  const modules = 'org.apache.kafka.common.security';
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keystore,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': certificate.ca,
    'listener.name.ssl.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${modules}.plain.PlainLoginModule required user_${user}="${password}";`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${modules}.scram.ScramLoginModule required;`,
  };
}

export type KafkaServer = Awaited<ReturnType<typeof startKafka>>;
