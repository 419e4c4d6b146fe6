/** Kafka clients with no Raincheck code. kcat does not even share our library. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { tempFolder, untilTestEnds } from '../rig/process.js';
import { startProgram } from '../services/program.js';
import { type ExternalClient, followLines } from './messages-suite.js';

/** One of the library's own clients, such as `Admin`, until the test ends. */
export function libraryClient(Kind, port: number, options = {}) {
  const bootstrapBrokers = [`127.0.0.1:${port}`];
  const client = new Kind({ clientId: 'test', bootstrapBrokers, retries: 50, retryDelay: 100, ...options });
  untilTestEnds(() => client.close());
  return client;
}

export function kcatAt(port: () => number) {
  const start = (args: string[]) => startProgram('kcat', ['-b', `127.0.0.1:${port()}`, ...args], untilTestEnds);
  async function run(args: string[], input = '') {
    const kcat = start(args);
    kcat.stdin.end(input);
    const { code, stdout, stderr } = await kcat.closed;
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const parse = (line: string) => {
    const { payload, headers = [], ...record } = JSON.parse(line);
    const named = Object.fromEntries(headers.flatMap((name, index) => (index % 2 ? [] : [[name, headers[index + 1]]])));
    return { ...record, ...named, body: payload };
  };
  /** Topics, with their numbers of partitions. */
  const topics = async () =>
    Object.fromEntries(
      JSON.parse(await run(['-L', '-J'])).topics.map(({ topic, partitions }) => [topic, partitions.length]),
    );
  /** Each partition of a namespace's topics, with the ids of its leader and replicas. */
  const partitions = async (namespace: string) =>
    JSON.parse(await run(['-L', '-J']))
      .topics.filter(({ topic }) => topic.startsWith(`${namespace}.`))
      .flatMap(({ topic, partitions }) => partitions.map((each) => ({ topic, ...each })));
  /** The broker makes a topic that a producer asks about. */
  const create = (topic: string) =>
    expect.poll(() => run(['-L', '-t', topic, '-X', 'allow.auto.create.topics=true'])).toMatch(/partition 0, leader 1/);

  const client: ExternalClient = {
    async send(namespace, messages) {
      const file = join(tempFolder(), 'message');
      for (const { body, ...headers } of messages) {
        const flags = Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}=${value}`]);
        writeFileSync(file, body);
        // It sends nothing for an empty file, but does for an empty value after a key.
        const [source, input] = body.length > 0 ? [[file], ''] : [['-K', ':'], 'key:\n'];
        await run(['-P', '-t', `${namespace}.submit`, ...flags, ...source], input);
      }
    },
    async read(topic) {
      await create(topic);
      return followLines(start(['-C', '-t', topic, '-J', '-u', '-q', '-X', 'fetch.wait.max.ms=50']), parse);
    },
  };
  return {
    ...client,
    run,
    topics,
    partitions,
    create,
    /** All that a topic holds now. */
    records: async (topic: string) =>
      (await run(['-C', '-t', topic, '-J', '-e', '-q', '-X', 'fetch.wait.max.ms=10']))
        .split('\n')
        .slice(0, -1)
        .map(parse),
  };
}

export type Kcat = ReturnType<typeof kcatAt>;
