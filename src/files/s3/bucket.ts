import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { backoff } from '../../lifecycle/retries.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import type { ByteRange } from '../files.js';
import { unlessAborted } from '../until-aborted.js';
import type { Credentials, Keys } from './credentials.js';
import { type Answer, exchange, type SignedRequest } from './exchange.js';
import { failureIn, isExpiredKeys, S3Failure, unreachable } from './failure.js';
import type { S3Location } from './location.js';
import { parseXml, XmlElement } from './xml.js';

const TRIES = 4;
const FIRST_PAUSE_MS = 100;
const DEADLINE_MS = 10_000;
/** Keys with less than this left are renewed before they sign a link. */
const SHORT_LINK_SECONDS = 60;
/** The limit of the cache of signing keys. Each new day or new secret adds one. */
const MOST_SIGNING_KEYS = 16;

export type Query = Record<string, string>;

export interface Call {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** Unset for a call on the bucket itself. */
  key?: string;
  query?: Query;
  body?: Buffer;
  /** Asks for these bytes of an object. */
  range?: ByteRange;
  /** The root element of a good answer, for a call that has one. */
  expect?: string;
  /** Replaces the default deadline, which covers all of a call's tries. */
  signal?: AbortSignal;
}

export interface Reply {
  etag: string;
  xml: XmlElement;
  bytes: Buffer;
}

/** Signed calls to one bucket. Every call must be safe to repeat. */
export class Bucket {
  readonly #signingKeys = new Map<string, ArrayBuffer>();
  /** Signatures use S3's clock, from its last response, so a wrong local clock breaks no call or link. */
  #clockAheadMs = 0;

  constructor(
    private readonly location: S3Location,
    private readonly credentials: Credentials,
  ) {}

  async call(call: Call): Promise<Reply> {
    const signal = call.signal ?? AbortSignal.timeout(DEADLINE_MS);
    try {
      return await this.#withRetries(call, signal);
    } catch (error) {
      call.signal?.throwIfAborted();
      throw signal.aborted ? unreachable(this.location.url, `no answer in ${DEADLINE_MS / 1000} s`) : error;
    }
  }

  /** The link lasts for `seconds`, or until the keys that signed it expire if that is sooner. */
  async presign(key: string, query: Query, seconds: number): Promise<string> {
    const keys = await unlessAborted(this.#keysForLink(), AbortSignal.timeout(DEADLINE_MS)).catch((cause: unknown) => {
      throw new RaincheckError('unavailable', 'There are no keys to sign the link with. Try again shortly.', { cause });
    });
    const expires = String(Math.min(seconds, this.#secondsLeft(keys)));
    const call: Call = { method: 'GET', key, query: { ...query, 'X-Amz-Expires': expires } };
    return (await this.#sign(call, keys, { signQuery: true })).url.href;
  }

  async #keysForLink(): Promise<Keys> {
    const current = await this.credentials.current();
    const keys = this.#secondsLeft(current) < SHORT_LINK_SECONDS ? await this.credentials.renew() : current;
    if (this.#secondsLeft(keys) < 1) throw new Error('The AWS keys have expired, and their source gives no new ones.');
    return keys;
  }

  #secondsLeft({ expiration }: Keys): number {
    return expiration ? Math.floor((expiration.getTime() - Date.now() + this.#clockAheadMs) / 1000) : Infinity;
  }

  async #withRetries(call: Call, signal: AbortSignal): Promise<Reply> {
    for (let failures = 0; ; failures++) {
      try {
        return await this.#tryRenewing(call, signal);
      } catch (error) {
        if (!(error instanceof S3Failure && error.retriable) || failures + 1 === TRIES) throw error;
      }
      await sleep(backoff(FIRST_PAUSE_MS, failures, Math.random()), undefined, { signal });
    }
  }

  /** Each request gets the current keys, so an upload can outlast any number of renewals. */
  async #tryRenewing(call: Call, signal: AbortSignal): Promise<Reply> {
    const keys = await unlessAborted(this.credentials.current(), signal);
    try {
      return await this.#try(call, keys, signal);
    } catch (error) {
      if (!isExpiredKeys(error)) throw error;
      const renewed = await unlessAborted(this.credentials.renew(), signal);
      if (renewed.accessKeyId === keys.accessKeyId && renewed.sessionToken === keys.sessionToken) throw error;
      return this.#try(call, renewed, signal);
    }
  }

  async #try(call: Call, keys: Keys, signal: AbortSignal): Promise<Reply> {
    const { url } = this.location;
    const { body, range } = call;
    const headers: Record<string, string> = {};
    if (body) headers['content-md5'] = createHash('md5').update(body).digest('base64');
    if (range) headers.range = `bytes=${range.start}-${range.end}`;
    const answer = await exchange(await this.#sign(call, keys, { headers }), body, signal).catch((error: unknown) => {
      // A name with several addresses fails with an error that has a code and no message.
      throw unreachable(url, messageOf(error).trim() || String((error as NodeJS.ErrnoException).code));
    });
    this.#readClock(answer);
    const { bytes, status } = answer;
    // An object's own bytes may look like an error.
    const isObject = range !== undefined && status < 300;
    if (isObject && bytes.length !== range.end - range.start + 1)
      throw new S3Failure(`${url} did not answer with the range that was asked for (HTTP ${status}).`, true);
    const xml = isObject ? undefined : parseXml(bytes.toString());
    const failure = failureIn(url, answer, xml, call.expect);
    if (failure) throw failure;
    return { etag: answer.headers.etag ?? '', xml: xml ?? new XmlElement(''), bytes };
  }

  #readClock({ headers }: Answer): void {
    const time = Date.parse(headers.date ?? '');
    if (!Number.isNaN(time)) this.#clockAheadMs = Date.now() - time;
  }

  async #sign(
    { method, key, query }: Call,
    { accessKeyId, secretAccessKey, sessionToken }: Keys,
    how: { signQuery?: boolean; headers?: Record<string, string> },
  ): Promise<SignedRequest> {
    const { url, region } = this.location;
    if (this.#signingKeys.size > MOST_SIGNING_KEYS) this.#signingKeys.clear();
    const path = key === undefined ? '' : `/${key.split('/').map(encodeURIComponent).join('/')}`;
    const signed = await new AwsV4Signer({
      accessKeyId,
      secretAccessKey,
      sessionToken,
      ...how,
      method,
      url: `${url}${path}?${new URLSearchParams(query)}`,
      service: 's3',
      region,
      cache: this.#signingKeys,
      datetime: new Date(Date.now() - this.#clockAheadMs).toISOString().replace(/[:-]|\.\d+/g, ''),
    }).sign();
    // A space is signed as %20, and not every server reads a plus as a space.
    signed.url.search = signed.url.search.replaceAll('+', '%20');
    return signed;
  }
}
