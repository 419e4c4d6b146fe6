import type { Answer } from './exchange.js';
import type { XmlElement } from './xml.js';

/** These may come with any status, 200 included. */
const RETRY_CODES = ['InternalError', 'ServiceUnavailable', 'SlowDown', 'RequestTimeout', 'RequestTimeTooSkewed'];

/** S3's and MinIO's codes for temporary keys that have expired. */
const EXPIRED_CODES = ['ExpiredToken', 'TokenRefreshRequired', 'InvalidToken', 'InvalidTokenId', 'InvalidAccessKeyId'];

/** Why a call failed. It holds nothing of the request, so it is safe to log. */
export class S3Failure extends Error {
  override readonly name: string = 'S3Failure';

  /** `code` is S3's own, if it gave one. */
  constructor(
    message: string,
    readonly retriable: boolean,
    readonly code?: string,
  ) {
    super(message);
  }
}

export function isExpiredKeys(error: unknown): boolean {
  return error instanceof S3Failure && EXPIRED_CODES.includes(error.code ?? '');
}

export function unreachable(url: string, reason: string): S3Failure {
  return new S3Failure(`Cannot reach S3 at ${url} (${reason}).`, true);
}

/** Undefined for a success. S3 sends its status before it has done slow work, so a 200 alone proves nothing. */
export function failureIn(
  url: string,
  { status, headers }: Answer,
  xml: XmlElement | undefined,
  expectedRoot: string | undefined,
): S3Failure | undefined {
  const busy = status >= 500 || status === 429;
  // A batch of deletions lists its errors inside its result.
  const error = xml?.name === 'Error' ? xml : xml?.all('Error')[0];
  if (error) {
    const code = error.textOf('Code');
    const region = headers['x-amz-bucket-region'];
    const detail = `${code}: ${error.textOf('Message').slice(0, 500)}${region ? ` The bucket is in ${region}.` : ''}`;
    return new S3Failure(`S3 at ${url} refused (${detail}).`, busy || RETRY_CODES.includes(code), code);
  }
  if (status < 300 && (expectedRoot === undefined || xml?.name === expectedRoot)) return undefined;
  return new S3Failure(`${url} did not answer as S3 does (HTTP ${status}).`, busy || status < 300);
}
