/** The keys that sign requests: those in the AWS variables, or else those from AWS's own credential chain. */

import { messageOf, SetupError } from '../../protocol/errors.js';
import { withPeers } from '../../protocol/optional-peers.js';
import { quote } from '../../protocol/suggest.js';
import { unlessAborted } from '../until-aborted.js';
import { S3Failure } from './failure.js';

const PEER = '@aws-sdk/credential-provider-node';
const VARIABLES = 'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY';
/** How often to reread temporary keys with no expiry, such as those that a sidecar writes to the credentials file. */
const REREAD_MS = 60_000;
/** Shorter than the deadline of an S3 call, so that a timeout's error is about the keys. */
const DEADLINE_MS = 9000;
const RECREATE_MS = 1000;
/** The chain would write to the console, and may quote what a `credential_process` printed. */
const SILENT_LOGGER = { debug() {}, info() {}, warn() {}, error() {} };

export interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  expiration?: Date | undefined;
}

export interface Credentials {
  /** What to check when S3 does not accept the keys. */
  advice: string;
  /** Cheap enough for every request. */
  current(): Promise<Keys>;
  /** Asks the source again, for when S3 says that the keys have expired. It may return the same keys. */
  renew(): Promise<Keys>;
}

/** `region` is the bucket's. As in AWS's own clients, a role is assumed there unless its profile names another. */
export async function openCredentials(region: string): Promise<Credentials> {
  const keys = readKeys(process.env);
  if (!keys) return fromChain(region);
  const advice = 'Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN';
  return { advice, current: async () => keys, renew: async () => keys };
}

/** Undefined if neither key is set. Half of a pair is refused, since the chain would go on to some other identity. */
export function readKeys(env: NodeJS.ProcessEnv): Keys | undefined {
  const accessKeyId = readKey(env, 'AWS_ACCESS_KEY_ID');
  const secretAccessKey = readKey(env, 'AWS_SECRET_ACCESS_KEY');
  if (!accessKeyId && !secretAccessKey) return undefined;
  if (!accessKeyId || !secretAccessKey) {
    const missing = accessKeyId ? 'AWS_SECRET_ACCESS_KEY' : 'AWS_ACCESS_KEY_ID';
    throw new SetupError(`Files on S3 need ${missing} too. Set both keys or, for a profile or an IAM role, neither.`);
  }
  const sessionToken = readKey(env, 'AWS_SESSION_TOKEN');
  const endsAt = Date.parse(env.AWS_CREDENTIAL_EXPIRATION ?? '');
  const expiration = sessionToken && !Number.isNaN(endsAt) ? new Date(endsAt) : undefined;
  return { accessKeyId, secretAccessKey, sessionToken, expiration };
}

function readKey(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = env[name]?.trim();
  if (value && /[^ -~]/.test(value)) throw new SetupError(`${name} must be one line of ASCII. Set it again.`);
  return value || undefined;
}

async function fromChain(region: string): Promise<Credentials> {
  const lead = `Files on S3 need keys. Set ${VARIABLES} or, for a profile or an IAM role, run:`;
  const { defaultProvider } = await withPeers([PEER], lead, () => import('@aws-sdk/credential-provider-node'));
  const newProvider = (): ReturnType<typeof defaultProvider> =>
    defaultProvider({ logger: SILENT_LOGGER, ignoreCache: true, parentClientConfig: { region } });
  let provider = newProvider();
  let [madeAt, askedAt] = [Date.now(), Date.now()];
  let latest: Keys | undefined;
  /** After a failure, a provider does not ask its source again for minutes, even if its keys have expired. */
  const recreateProvider = (): void => {
    if (Date.now() - madeAt >= RECREATE_MS) [provider, madeAt] = [newProvider(), Date.now()];
  };
  const ask = async (forceRefresh: boolean): Promise<Keys> => {
    try {
      latest = await unlessAborted(provider({ forceRefresh }), AbortSignal.timeout(DEADLINE_MS));
      if (forceRefresh && hasExpired(latest)) recreateProvider();
      return latest;
    } catch (error) {
      recreateProvider();
      if (!forceRefresh && latest && !hasExpired(latest)) return latest;
      return throwNoKeys(error);
    }
  };
  const renew = (): Promise<Keys> => {
    askedAt = Date.now();
    return ask(true);
  };
  return {
    advice: 'Check the keys of the AWS profile or IAM role',
    async current() {
      const keys = await ask(false);
      const mayBeStale = keys.sessionToken && !keys.expiration && Date.now() - askedAt > REREAD_MS;
      return mayBeStale ? renew().catch(() => keys) : keys;
    },
    renew,
  };
}

function hasExpired({ expiration }: Keys): boolean {
  return expiration !== undefined && expiration.getTime() <= Date.now();
}

function throwNoKeys(error: unknown): never {
  // A parser's error quotes the text, and a failed command's quotes its arguments and output. Either may hold a key.
  const mayQuote = /JSON|Command failed|aborted due to timeout/.test(messageOf(error));
  const reason = mayQuote ? 'their source gave no usable answer' : messageOf(error).split('\n')[0]?.replace(/\.$/, '');
  const { AWS_PROFILE } = process.env;
  const profile = AWS_PROFILE ? `the AWS profile ${quote(AWS_PROFILE)}` : 'the AWS profile';
  throw new S3Failure(
    `Found no keys for S3 (${reason}). Set ${VARIABLES}, or check ${profile} or the IAM role that it runs under.`,
    true,
  );
}
