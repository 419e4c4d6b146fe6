/**
 * Sends each request in the newest version that both sides know. That is agreed for each connection, since the brokers
 * of a cluster differ while it is being upgraded.
 */
import * as kafka from '@platformatic/kafka';
import { SetupError } from '../../protocol/errors.js';
import { hostAndPort } from '../server-url.js';
import { hasCode } from './failure.js';

/** The listed versions of a request take the same arguments. Kafka 3.0 is the first release that has every request. */
const REQUESTS = {
  Produce: { versions: [7, 8, 9, 10, 11], shape: kafka.produceV11 },
  Fetch: { versions: [12, 13, 14, 15, 16, 17], shape: kafka.fetchV17 },
  ListOffsets: { versions: [5, 6, 7, 8, 9], shape: kafka.listOffsetsV9 },
  // The client writes 11 with a field too many, and the broker hangs up.
  Metadata: { versions: [10, 12], shape: kafka.metadataV12 },
  OffsetCommit: { versions: [8, 9], shape: kafka.offsetCommitV9 },
  OffsetFetch: { versions: [8, 9], shape: kafka.offsetFetchV9 },
  FindCoordinator: { versions: [4, 5, 6], shape: kafka.findCoordinatorV6 },
  JoinGroup: { versions: [6, 7, 8, 9], shape: kafka.joinGroupV9 },
  Heartbeat: { versions: [4], shape: kafka.heartbeatV4 },
  LeaveGroup: { versions: [4, 5], shape: kafka.leaveGroupV5 },
  SyncGroup: { versions: [4, 5], shape: kafka.syncGroupV5 },
  CreateTopics: { versions: [7], shape: kafka.createTopicsV7 },
  InitProducerId: { versions: [3, 4, 5], shape: kafka.initProducerIdV5 },
};
/** Not needed if the topics already exist. */
const OPTIONAL = ['CreateTopics'];
const UPGRADE = 'Raincheck needs Kafka 3.0 or later.';

export type RequestName = keyof typeof REQUESTS;
type Codec<Name extends RequestName> = (typeof REQUESTS)[Name]['shape'];
type Answer<Name extends RequestName> = ReturnType<Codec<Name>['parseResponse']>;
type VersionRange = Pick<kafka.apiVersionsV3.ApiVersionsResponseApi, 'name' | 'minVersion' | 'maxVersion'>;

const rangesByConnection = new WeakMap<kafka.Connection, Promise<VersionRange[]>>();

export async function request<Name extends RequestName>(
  connection: kafka.Connection,
  name: Name,
  ...args: Parameters<Codec<Name>['createRequest']>
): Promise<Answer<Name>> {
  try {
    const codec = `${name.charAt(0).toLowerCase()}${name.slice(1)}V${await versionOf(connection, name)}`;
    const { api } = Reflect.get(kafka, codec) as { api: kafka.API<unknown[], Answer<Name>> };
    return await api.async(connection, ...args);
  } catch (error) {
    // The client would keep the silent connection in its pool for ever.
    if (error instanceof kafka.TimeoutError) connection.socket.destroy();
    // To the client, one partition without a leader is a failure of the whole answer.
    if (name === 'Metadata' && isAboutPartitions(error)) return error.response as Answer<Name>;
    throw error;
  }
}

function isAboutPartitions(error: unknown): error is kafka.ResponseError {
  return error instanceof kafka.ResponseError && error.errors.every(({ path }) => path.includes('/partitions/'));
}

export async function versionOf(connection: kafka.Connection, name: RequestName): Promise<number> {
  return chooseVersion(name, await rangesOf(connection), addressOf(connection));
}

/** Fails at the start on a version mismatch that would otherwise show only when a worker joins its group. */
export async function checkVersions(connection: kafka.Connection): Promise<void> {
  const names = (Object.keys(REQUESTS) as RequestName[]).filter((name) => !OPTIONAL.includes(name));
  for (const name of names) await versionOf(connection, name);
}

export function chooseVersion(name: RequestName, ranges: VersionRange[], place: string): number {
  const { versions } = REQUESTS[name];
  const range = ranges.find((each) => each.name === name);
  if (!range) throw new SetupError(`Kafka at ${place} is too old: its protocol has no ${name}. ${UPGRADE}`);
  const { minVersion, maxVersion } = range;
  const version = versions.findLast((each) => each >= minVersion && each <= maxVersion);
  if (version !== undefined) return version;
  const has = `its protocol has ${name} in versions ${minVersion} to ${maxVersion}, and ours in ${versions.join(', ')}`;
  const isNewer = minVersion > Math.max(...versions);
  throw new SetupError(
    `Kafka at ${place} is too ${isNewer ? 'new' : 'old'}: ${has}. ${isNewer ? 'Upgrade Raincheck.' : UPGRADE}`,
  );
}

function rangesOf(connection: kafka.Connection): Promise<VersionRange[]> {
  const ranges = rangesByConnection.get(connection) ?? requestRanges(connection);
  rangesByConnection.set(connection, ranges);
  return ranges;
}

async function requestRanges(connection: kafka.Connection): Promise<VersionRange[]> {
  const { clientSoftwareName, clientSoftwareVersion } = kafka;
  try {
    return (await kafka.apiVersionsV3.api.async(connection, clientSoftwareName, clientSoftwareVersion)).apiKeys;
  } catch (error) {
    // The refusal comes in the oldest format, which the client cannot always read to its end.
    const isCutShort = (error as { code?: string }).code === 'OUT_OF_BOUNDS';
    if (!hasCode(error, 'UNSUPPORTED_VERSION') && !isCutShort) throw error;
    throw new SetupError(`Kafka at ${addressOf(connection)} is too old: it is from before 2.4. ${UPGRADE}`);
  }
}

function addressOf({ host = '', port = 0 }: kafka.Connection): string {
  return hostAndPort({ host, port });
}
