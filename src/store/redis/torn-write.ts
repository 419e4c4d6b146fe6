/**
 * A crash can leave half of a script's writes at the end of the append-only file. Redis ignores them as it starts, but
 * leaves their MULTI open in the file. The next script's EXEC closes it, so the start after that applies them.
 * Nothing shows whether this has happened, so a file that was loaded is always rewritten before it is written to.
 */
import { type Redis, ReplyError } from 'ioredis';
import { parseInfo } from './info.js';

/** Redis moves to a new file at once, and rewrites the old one in the background. */
export async function dropTornWrite(redis: Redis): Promise<void> {
  const info = parseInfo(await redis.info('persistence'));
  if (info.aof_rewrites !== '0' || !(Number(info.aof_base_size) > 0)) return;
  await redis.bgrewriteaof().catch((error: Error) => {
    // Another process has just asked, or the server forbids the command.
    if (!(error instanceof ReplyError && /^(ERR|NOPERM)\b/.test(error.message))) throw error;
  });
}
