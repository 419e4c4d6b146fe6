/** Runs many concurrent callers, and one reader that follows the streams. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Defer } from '../../../test/services/program.js';
import { Random } from '../random.js';
import { ADMIN, HOG, LIMITS, TENANTS, TICK_CRON } from '../settings.js';
import type { Site, SiteSetup } from '../site/site.js';
import { Messages } from './brokers/messages.js';
import type { Calls, Request } from './calls.js';
import { signal } from './plans.js';
import { BROKER_STORIES, CUSTOMER_STORIES } from './stories/customers.js';
import { FLOW_STORIES } from './stories/flows.js';
import { ONE_SHOT_STORIES, SHORT_STORIES } from './stories/one-shot.js';
import type { Story } from './stories/story.js';
import { receiveWebhooks } from './webhooks.js';

const MOST_CALLERS = 192;
/** A short run has fewer callers, so that it also ends soon on a busy machine. */
const OPERATIONS_EACH = 50;
const READ_EVERY_MS = 20;
/** No story makes more requests than this. */
const STORY_NUMBERS = 10;
const SCHEDULE = '/v1/schedules/often';

const STORIES = {
  full: [...ONE_SHOT_STORIES, ...FLOW_STORIES, ...CUSTOMER_STORIES],
  'one-shot': ONE_SHOT_STORIES,
  short: SHORT_STORIES,
};

export class Workload {
  /** Operations that cannot end until `unstick`: a blocked stream's, and those at a tenant's and a key's limit. */
  readonly stuck = new Set<string>();
  readonly messages: Messages | undefined;
  readonly #signaled: string[] = [];
  readonly #stories: Story[];
  #callback: string | undefined;
  #told = 0;
  #extras = 0;

  constructor(
    readonly calls: Calls,
    private readonly site: Site,
    private readonly setup: SiteSetup & { seed: number },
    private readonly defer: Defer,
  ) {
    this.messages = site.hasMessages && site.broker ? new Messages(site.broker, calls, defer) : undefined;
    this.#stories = [...STORIES[setup.mix], ...(this.messages ? BROKER_STORIES : [])];
  }

  /** Makes the schedules and the stuck work that the whole run has beside it. */
  async prepare(): Promise<void> {
    const { calls, setup } = this;
    const isFull = setup.mix === 'full';
    calls.record({
      type: 'setup',
      publishesOutcomes: this.site.hasMessages,
      schedules: isFull ? [ADMIN, ...TENANTS] : [],
    });
    for (const stuck of [true, false, false])
      this.stuck.add((await this.submit(TENANTS[0], 'blocking', { key: 'stuck', stuck })) as string);
    if (!isFull) return;
    for (let at = 0; at < 5 * LIMITS.active[HOG]; at++) await this.#hold(HOG, `h${at}`);
    for (let at = 0; at < 2 * LIMITS.activePerKey; at++) await this.#hold(TENANTS[0], 'stuck');
    this.#callback = await receiveWebhooks(calls, new Random(setup.seed, 'webhooks'), this.defer);
    const body = { task: 'tick', cron: TICK_CRON };
    for (const tenant of TENANTS) await calls.as(tenant).sendUntilAnswered({ method: 'PUT', path: SCHEDULE, body });
  }

  /** Resolves when `enough()` is true and every caller has finished its current story. */
  async run(enough: () => boolean): Promise<void> {
    const length = Math.min(MOST_CALLERS, Math.ceil(this.setup.operations / OPERATIONS_EACH));
    const callers = Array.from({ length }, (_, index) => this.#call(index, enough));
    await Promise.all([...callers, this.#read(enough)]);
  }

  async unstick(): Promise<void> {
    writeFileSync(join(this.setup.history, 'unstuck'), '');
    for (const id of this.#signaled) await this.calls.signal(id, 'one');
  }

  /** Submits a request outside any story. Such requests get negative numbers. */
  submit(tenant: string, task: string, input: object): Promise<string | undefined> {
    return this.calls.as(tenant).submit(this.extra(task, input));
  }

  extra(task: string, input: object): Request {
    return numbered(--this.#extras, task, input);
  }

  async #hold(tenant: string, gate: string): Promise<void> {
    const id = (await this.submit(tenant, 'gated', { gate, plan: [signal()] })) as string;
    this.stuck.add(id);
    this.#signaled.push(id);
  }

  async #call(index: number, enough: () => boolean): Promise<void> {
    const calls = this.calls.as(TENANTS[index % TENANTS.length]);
    const caller = {
      calls,
      // Each tenant has a sender of each name.
      sender: { name: `s${Math.floor(index / TENANTS.length)}`, number: 0 },
      hasTransactions: this.site.store.ledger !== undefined,
      callback: this.#callback,
      publish: async (request: Request) => this.messages?.publish(calls, request),
    };
    while (!enough()) {
      const random = new Random(this.setup.seed, `story ${++this.#told}`);
      let n = this.#told * STORY_NUMBERS;
      const request = (task: string, input?: object): Request => numbered(n++, task, input);
      const before = calls.progress.operations;
      await random.weighted(this.#stories).tell({ ...caller, random, request });
      // During an outage a story can fail immediately, so pause to avoid a busy loop.
      if (calls.progress.operations === before) await sleep(100);
    }
  }

  async #read(enough: () => boolean): Promise<void> {
    const random = new Random(this.setup.seed, 'reader');
    while (!enough()) {
      await this.calls.follow(random.pick([...this.calls.progress.cursors.keys()]));
      await sleep(READ_EVERY_MS);
    }
  }
}

function numbered(n: number, task: string, input?: object): Request {
  return { task, input: { n, ...input }, key: `key${n}` };
}
