import { isPrivate } from './fields.js';
import { Funnel, type SavedFunnel } from './funnel.js';
import { clientOf, type Layout } from './layout.js';
import type { Hit } from './log-line.js';
import { Ranking, type SavedRanking } from './ranking.js';
import type { Day, Report } from './report.js';
import { withoutQuery } from './url-text.js';
import { formatCount } from './wording.js';

interface DayTally {
  requests: number;
  bytes: number;
  visitors: Set<number>;
}

/** A tally as JSON. It names its visitors, since one who is in two files must count once. */
export interface SavedTally {
  skippedLines: number;
  withoutClient: number;
  /** Addresses. Elsewhere, a visitor is an index into this. */
  visitors: string[];
  days: { day: string; requests: number; bytes: number; visitors: number[] }[];
  statuses: [status: number, requests: number][];
  rankings: SavedRanking[];
  funnel: SavedFunnel;
}

const RANKED_ROWS = 1000;
const ASSET = /\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|eot)$/i;
const SITE = /^[a-z][\w+.-]*:\/\/(?:www\.)?([^/]+)/i;

/** Adds up the lines of a log, in whatever order they come. */
export class Tally {
  #skippedLines = 0;
  #withoutClient = 0;
  readonly #visitors = new Map<string, number>();
  readonly #days = new Map<string, DayTally>();
  readonly #statuses = new Map<number, number>();
  readonly #pages = new Ranking();
  readonly #assets = new Ranking();
  readonly #referrers = new Ranking();
  readonly #referringSites = new Ranking();
  readonly #rankings = [this.#pages, this.#assets, this.#referrers, this.#referringSites];
  readonly #funnel: Funnel;

  constructor(
    steps: readonly string[],
    readonly layout: Layout,
  ) {
    this.#funnel = new Funnel(steps);
  }

  /** There is no hit for a line that could not be read. */
  add(hit: Hit | undefined): void {
    if (!hit) {
      this.#skippedLines += 1;
      return;
    }
    const client = clientOf(hit, this.layout);
    const visitor = client === undefined ? undefined : this.#visitorAt(client);
    if (visitor === undefined) this.#withoutClient += 1;
    this.#countDay(hit, visitor);
    this.#countStatus(hit.status, 1);
    // In the common format, a forwarded address may stand where the combined format has the referrer.
    if (hit.referrer && !this.layout.fields.includes('after:1')) this.#countReferrer(withoutQuery(hit.referrer));
    if (hit.target) {
      const path = withoutQuery(hit.target);
      (ASSET.test(path) ? this.#assets : this.#pages).add(path);
      if (visitor !== undefined) this.#funnel.add(visitor, hit.time, hit.target);
    }
  }

  save(): SavedTally {
    return {
      skippedLines: this.#skippedLines,
      withoutClient: this.#withoutClient,
      visitors: [...this.#visitors.keys()],
      days: Array.from(this.#days, ([day, tally]) => ({ day, ...tally, visitors: [...tally.visitors] })),
      statuses: [...this.#statuses],
      rankings: this.#rankings.map((ranking) => ranking.save()),
      funnel: this.#funnel.save(),
    };
  }

  /** Has the effect of adding that tally's lines after this one's. Both must have the same funnel and layout. */
  merge(saved: SavedTally): void {
    const numbers = saved.visitors.map((address) => this.#visitorAt(address));
    const renumber = (visitor: number): number => numbers[visitor] as number;
    this.#skippedLines += saved.skippedLines;
    this.#withoutClient += saved.withoutClient;
    for (const { day, requests, bytes, visitors } of saved.days) {
      const tally = this.#dayOf(day);
      tally.requests += requests;
      tally.bytes += bytes;
      for (const visitor of visitors) tally.visitors.add(renumber(visitor));
    }
    for (const [status, requests] of saved.statuses) this.#countStatus(status, requests);
    for (const [at, ranking] of saved.rankings.entries()) this.#rankings[at]?.merge(ranking);
    this.#funnel.merge(saved.funnel, renumber);
  }

  report(log: string): Report {
    const days: Day[] = [...this.#days]
      .map(([day, { requests, visitors, bytes }]) => ({ day, requests, visitors: visitors.size, bytes }))
      .sort((a, b) => (a.day < b.day ? -1 : 1));
    return {
      log,
      requests: days.reduce((sum, day) => sum + day.requests, 0),
      visitors: this.#visitors.size,
      bytes: days.reduce((sum, day) => sum + day.bytes, 0),
      skippedLines: this.#skippedLines,
      notes: this.#notes(),
      days,
      pages: this.#pages.top(RANKED_ROWS),
      assets: this.#assets.top(RANKED_ROWS),
      referrers: this.#referrers.top(RANKED_ROWS),
      referringSites: this.#referringSites.top(RANKED_ROWS),
      approximate: this.#rankings.some((it) => it.approximate),
      statuses: [...this.#statuses].sort(([a], [b]) => a - b).map(([status, requests]) => ({ status, requests })),
      funnel: this.#funnel.count(),
    };
  }

  #notes(): string[] {
    const [field, ...others] = this.layout.fields;
    const notes: string[] = [];
    if (others.length > 0 && !this.layout.isGiven)
      notes.push(`Clients were read from the field ${field}, in preference to ${others.join(' and ')}.`);
    if (this.#withoutClient > 0)
      notes.push(`Requests with no client address, and so no visitor: ${formatCount(this.#withoutClient)}.`);
    if (this.#visitors.size > 0 && [...this.#visitors.keys()].every(isPrivate))
      notes.push('Every client address is private. If they are proxies, log X-Forwarded-For to count visitors.');
    return notes;
  }

  /** Numbers the visitors, so that each address is held once however many days it appears on. */
  #visitorAt(address: string): number {
    const known = this.#visitors.get(address);
    if (known !== undefined) return known;
    // Copied, or the address would keep the chunk that it was cut from alive.
    this.#visitors.set(structuredClone(address), this.#visitors.size);
    return this.#visitors.size - 1;
  }

  #countDay(hit: Hit, visitor: number | undefined): void {
    const day = this.#dayOf(hit.day);
    day.requests += 1;
    day.bytes += hit.bytes;
    if (visitor !== undefined) day.visitors.add(visitor);
  }

  #dayOf(day: string): DayTally {
    const tally = this.#days.get(day) ?? { requests: 0, bytes: 0, visitors: new Set<number>() };
    this.#days.set(day, tally);
    return tally;
  }

  #countStatus(status: number, requests: number): void {
    this.#statuses.set(status, (this.#statuses.get(status) ?? 0) + requests);
  }

  #countReferrer(url: string): void {
    this.#referrers.add(url);
    this.#referringSites.add(SITE.exec(url)?.[1]?.toLowerCase() ?? url);
  }
}
