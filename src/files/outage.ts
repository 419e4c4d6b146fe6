import { RaincheckError } from '../protocol/errors.js';
import type { Log } from '../telemetry/log.js';
import { S3Failure } from './s3/failure.js';

/**
 * Makes a handler for the errors of a call on the files. An outage or a full disk becomes `unavailable`, so that the caller
 * tries again. Its cause names the place, so only the log gets that.
 */
export function refuseOutage(log: Log): (error: unknown) => never {
  return (error) => {
    const isFull = ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException | undefined)?.code ?? '');
    if (!isFull && !(error instanceof S3Failure && error.retriable)) throw error;
    const state = `The file store is ${isFull ? 'full' : 'unavailable'}.`;
    log.error({ err: error }, state);
    throw new RaincheckError('unavailable', `${state} Repeat the request shortly.`, { cause: error });
  };
}
