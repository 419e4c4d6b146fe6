/** The rules for webhooks: which URLs may be called, and the secret that signs each tenant's calls. */
import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { invalid, RaincheckError, SetupError } from '../../protocol/errors.js';
import { parseHttpUrl } from '../../protocol/http-url.js';
import { shown } from '../../protocol/keys.js';
import { DEFAULT_TENANT } from '../caller.js';
import { CallbackAllowlist, CallbackNotAllowed } from './callback-allowlist.js';

const MAX_CALLBACK_LENGTH = 2000;
/** If a DNS lookup takes longer, the host is checked only when the webhook is called. */
const LOOKUP_TIMEOUT_MS = 1000;
const MAKE_SECRET = 'Set RAINCHECK_WEBHOOK_SECRET on the server to what "openssl rand -base64 32" prints.';
const SECRET = /^(?:whsec_)?((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)$/;

export class Callbacks {
  readonly allowlist: CallbackAllowlist;
  /** In base64. */
  readonly #secret: string | undefined;

  constructor(secret: string | undefined, allowed: string[] = []) {
    this.allowlist = new CallbackAllowlist(allowed);
    if (!secret) return;
    this.#secret = SECRET.exec(secret.trim())?.[1];
    if (!this.#secret)
      throw new SetupError(`The webhook secret must be base64, with or without "whsec_". ${MAKE_SECRET}`);
  }

  get enabled(): boolean {
    return this.#secret !== undefined;
  }

  /** Returns the normalized URL, or rejects as `invalid_input`. */
  async check(given: unknown): Promise<string> {
    const url = typeof given === 'string' && given.length <= MAX_CALLBACK_LENGTH ? parseHttpUrl(given) : undefined;
    if (!url) {
      const form = `an absolute http:// or https:// URL of up to ${MAX_CALLBACK_LENGTH} characters`;
      throw invalid(`The callback must be ${form}, not ${shown(given)}.`);
    }
    if (!this.enabled) throw invalid(`This server has no secret to sign a callback with. ${MAKE_SECRET}`);
    try {
      await Promise.race([this.allowlist.resolve(url.hostname), sleep(LOOKUP_TIMEOUT_MS, undefined, { ref: false })]);
    } catch (error) {
      // A name that does not resolve now may by the time that it is called.
      if (error instanceof CallbackNotAllowed) throw invalid(error.message);
    }
    return url.href;
  }

  /** Each tenant's secret is derived from the `default` tenant's, and does not reveal it. */
  secretOf(tenant: string): string {
    if (this.#secret === undefined) throw new RaincheckError('not_found', `Webhooks are off. ${MAKE_SECRET}`);
    if (tenant === DEFAULT_TENANT) return `whsec_${this.#secret}`;
    const hmac = createHmac('sha256', Buffer.from(this.#secret, 'base64'));
    return `whsec_${hmac.update(`tenant ${tenant}`).digest('base64')}`;
  }
}
