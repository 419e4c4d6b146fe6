import { messageOf, SetupError } from '../../protocol/errors.js';
import { describeAddress, type RedisAddress } from './address.js';

const ADVICE: [cause: RegExp, advice: string][] = [
  [/WRONGPASS|NOAUTH/, 'Check the user and password in the URL, and for sentinels its sentinelPassword.'],
  [/replicas acknowledged/, 'A replica is frozen, cut off or far behind, or there are fewer than ?wait= asks for.'],
  [/forbids WAIT/, 'With ?wait=0, a failover can lose accepted work.'],
  [/Lua lacks/, 'Use Redis 7 or later, or Valkey, for --store.'],
  [/NOPERM/, "Widen the user's ACL."],
  [/DB index is out of range/, 'Check the database number at the end of the URL.'],
  [/No such master/, "Check the primary's name in the URL."],
  [/cluster support disabled/, 'It is not a cluster, so leave out +cluster.'],
  [
    /self.signed certificate/,
    'Give its authority as ?ca=PATH. If it has none to give, as on Heroku, ?verify=false accepts any certificate.',
  ],
  [/does not match certificate/, 'Name it in the URL as its certificate does, or have it announce that name.'],
  [/certificate/i, 'Give its authority as ?ca=PATH and, if it asks for them, your own ?cert=PATH&key=PATH.'],
  [/LOADING|CLUSTERDOWN|BUSY/, 'Start again once it is ready.'],
];

/** Why a first connection failed, as one message with no password in it. */
export function setupFailure(error: unknown, address: RedisAddress): SetupError {
  if (error instanceof SetupError) return error;
  // Trying several addresses of one host fails with an AggregateError, which has no message.
  const said = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  // A server that does not know a command repeats its arguments.
  const cause = said
    .replace(/,? with args beginning with.*/s, '')
    .trim()
    .replace(/\.$/, '');
  const advice =
    ADVICE.find(([pattern]) => pattern.test(cause))?.[1] ??
    'Check the host and port in the URL, and that it begins with rediss if, and only if, the server uses TLS.';
  return new SetupError(`Cannot use Redis at ${describeAddress(address)} (${cause}). ${advice}`);
}
