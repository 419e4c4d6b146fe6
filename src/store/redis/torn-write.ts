/**
 * A crash can leave half of a script's writes at the end of the append-only file. Redis ignores them as it starts, but
 * leaves their MULTI open in the file. The next script's EXEC closes it, so the start after that applies them.
 * Nothing shows whether this has happened, so a file that was loaded is always rewritten before it is written to.
 */
import { type Redis, ReplyError } from 'ioredis';
import { messageOf } from '../../protocol/errors.js';
import type { Remark } from '../durability.js';
import type { Info } from './info.js';

export const MAY_BE_TORN: Remark = {
  level: 'warn',
  text:
    'Redis forbids BGREWRITEAOF, and has not rewritten its append-only file since it started. If a crash cut a write short, ' +
    'its next start would apply half of that write. Allow the command, or run it after each start.',
};

export function mayBeTorn(info: Info): boolean {
  return info.aof_rewrites === '0' && Number(info.aof_base_size) > 0;
}

/** Redis moves to a new file at once, and rewrites the old one in the background. Resolves to false if it is forbidden to. */
export async function dropTornWrite(redis: Redis): Promise<boolean> {
  try {
    await redis.bgrewriteaof();
    return true;
  } catch (error) {
    if (!(error instanceof ReplyError && /^(ERR|NOPERM)\b/.test(messageOf(error)))) throw error;
    // Another process may have just asked.
    return /already in progress/.test(messageOf(error));
  }
}
