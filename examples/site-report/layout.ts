/** Behind a proxy a line has several addresses, and servers agree on no order for them. The whole log shows which is the client's. */
import { TaskError } from 'raincheck';
import type { Field } from './fields.js';
import type { Hit } from './log-line.js';

export interface Layout {
  /** The fields that hold addresses, with the likeliest to be the client's first. */
  fields: string[];
  /** True if the caller named the first. */
  isGiven: boolean;
  /** True if the log does not show which is the client's. */
  isAmbiguous: boolean;
}

/** What one field has held, over all lines. */
interface Column {
  name: string;
  addresses: number;
  publicAddresses: number;
  /** Addresses with a port that a server would listen on. */
  listeners: number;
  /** The first few different ports of its public addresses. */
  publicPorts: Set<number>;
  otherTexts: number;
  /** Its first few different values. */
  samples: string[];
}

/** A survey as JSON. */
export interface SavedSurvey {
  columns: (Omit<Column, 'publicPorts'> & { publicPorts: number[] })[];
  disputes: [pair: string, lines: number][];
  hostFields: string[];
}

/** With this many different addresses beside a field that has only one, it is the client's. */
const VARIED = 3;
/** Clients' own proxies, and forgers, put a second public address on up to about this share of a direct server's lines. */
const STRAY_SHARE = 0.1;
const FIRST_CLIENT_PORT = 32_768;
const HOST_NAME = /^(?:[\w.-]+|unix:)$/;

export class Survey {
  readonly #columns = new Map<string, Column>();
  /** For two fields, the lines on which they held different public addresses. */
  readonly #disputes = new Map<string, number>();
  readonly #hostFields = new Set<string>();

  /** `given` is the field that the caller named. */
  constructor(private readonly given: string | undefined) {}

  add({ fields, host }: Hit): void {
    for (const field of fields) if (field.text !== undefined) this.#count(field, field.text);
    if (host && hostName(host)) this.#hostFields.add(host.name);
    const publics = fields.filter(({ address }) => address?.isPublic);
    for (const one of publics) {
      for (const other of publics) {
        const pair = `${one.name} ${other.name}`;
        if (one.address?.ip !== other.address?.ip) this.#disputes.set(pair, (this.#disputes.get(pair) ?? 0) + 1);
      }
    }
  }

  save(): SavedSurvey {
    return {
      columns: Array.from(this.#columns.values(), (column) => ({ ...column, publicPorts: [...column.publicPorts] })),
      disputes: [...this.#disputes],
      hostFields: [...this.#hostFields],
    };
  }

  /** Has the effect of adding that survey's lines after this one's. */
  merge({ columns, disputes, hostFields }: SavedSurvey): void {
    for (const theirs of columns) {
      const column = this.#columnOf(theirs.name);
      column.addresses += theirs.addresses;
      column.publicAddresses += theirs.publicAddresses;
      column.listeners += theirs.listeners;
      column.otherTexts += theirs.otherTexts;
      column.publicPorts = new Set(firstFew([...column.publicPorts, ...theirs.publicPorts]));
      column.samples = firstFew([...column.samples, ...theirs.samples]);
    }
    for (const [pair, lines] of disputes) this.#disputes.set(pair, (this.#disputes.get(pair) ?? 0) + lines);
    for (const name of hostFields) this.#hostFields.add(name);
  }

  layout(): Layout {
    const columns = this.#candidates();
    const first = this.given ?? this.#clientAmong(columns)?.name;
    const others = columns.map(({ name }) => name).filter((name) => name !== first);
    return {
      fields: first === undefined ? others : [first, ...others],
      isGiven: this.given !== undefined,
      isAmbiguous: first === undefined && columns.length > 1,
    };
  }

  /** Throws unless the layout can be relied on. */
  check(layout: Layout): void {
    const choices = this.#candidates().map(({ name, samples }) => `"${name}" (${samples.join(', ')})`);
    const naming = '"before:1" is the first field of a line, and "after:1" the first after the response size.';
    if (layout.isAmbiguous) {
      throw new TaskError(
        'ambiguous_log',
        `The client's address could be in the field ${choices.join(' or ')}. Submit again with "clientField" set to ` +
          `one of them. ${naming}`,
      );
    }
    if (this.given === undefined || this.#columns.get(this.given)?.addresses || this.#hostFields.has(this.given))
      return;
    const fix = choices.length > 0 ? `Set "clientField" to ${choices.join(' or ')}` : 'Leave out "clientField"';
    throw new TaskError('unknown_field', `No line has an address in the field "${this.given}". ${fix}. ${naming}`);
  }

  #columnOf(name: string): Column {
    let column = this.#columns.get(name);
    if (!column) {
      column = {
        name,
        addresses: 0,
        publicAddresses: 0,
        listeners: 0,
        publicPorts: new Set(),
        otherTexts: 0,
        samples: [],
      };
      this.#columns.set(name, column);
    }
    return column;
  }

  #count({ name, address }: Field, text: string): void {
    const column = this.#columnOf(name);
    if (address) column.addresses += 1;
    else column.otherTexts += 1;
    if (address?.isPublic) column.publicAddresses += 1;
    if ((address?.port ?? FIRST_CLIENT_PORT) < FIRST_CLIENT_PORT) column.listeners += 1;
    if (address?.isPublic && address.port && column.publicPorts.size < VARIED) column.publicPorts.add(address.port);
    if (column.samples.length === VARIED) return;
    const sample = address?.ip ?? (HOST_NAME.test(text) ? text.slice(0, 100) : undefined);
    if (sample && !column.samples.includes(sample)) column.samples.push(structuredClone(sample));
  }

  /**
   * A referrer or a Host header is only now and then an address. An upstream or a virtual host comes with its port. A
   * client behind NAT may have a low port too, but it keeps changing.
   */
  #candidates(): Column[] {
    const all = [...this.#columns.values()].sort((a, b) => placeOf(a.name) - placeOf(b.name));
    const addresses = all.filter((column) => column.addresses > column.otherTexts);
    const clients = addresses.filter(
      (column) => column.listeners < column.addresses || column.publicPorts.size === VARIED,
    );
    const names = all.filter((column) => this.#hostFields.has(column.name) && !addresses.includes(column));
    if (clients.length === 0) return addresses.filter(({ name }) => names.length === 0 && name.startsWith('before'));
    // Varying host names beside one address may be clients that were looked up, or the sites that one client visited.
    const rivals = clients.every(isConstant) ? names.filter((column) => !isConstant(column)) : [];
    return [...rivals, ...clients];
  }

  #clientAmong(columns: Column[]): Column | undefined {
    const [mostPublic] = columns.toSorted((a, b) => b.publicAddresses - a.publicAddresses);
    const varying = columns.filter((column) => !isConstant(column));
    if (!mostPublic || columns.length === 1 || varying.length === 0) return mostPublic;
    if (columns.some((column) => column.addresses <= column.otherTexts)) return undefined;

    const [only] = varying;
    if (varying.length === 1 && only?.samples.length === VARIED) {
      // Private clients of a public server look just like one public client of private proxies.
      return only.publicAddresses > 0 || mostPublic.publicAddresses === 0 ? only : undefined;
    }
    const disputes = columns.reduce(
      (sum, { name }) => sum + (this.#disputes.get(`${mostPublic.name} ${name}`) ?? 0),
      0,
    );
    return disputes < STRAY_SHARE * mostPublic.publicAddresses ? mostPublic : undefined;
  }
}

/** Who made a request, if its line says. */
export function clientOf({ fields, host }: Hit, layout: Layout): string | undefined {
  const held = layout.fields.map((name) => fields.find((field) => field.name === name));
  const [first] = held;
  const given = layout.isGiven && first && (first.address?.ip ?? hostName(first));
  const chosen = held.find((field) => field?.address?.isPublic) ?? held.find((field) => field?.address);
  if (given || chosen) return given || chosen?.address?.ip;
  // The log may look up its clients' names, or have changed its layout part of the way through.
  if (host?.address) return host.address.ip;
  return host && (held.length === 0 || held.includes(host)) ? hostName(host) : undefined;
}

function hostName({ text, address }: Field): string | undefined {
  return text && !address && HOST_NAME.test(text) ? text.toLowerCase() : undefined;
}

function firstFew<Value>(values: Value[]): Value[] {
  return [...new Set(values)].slice(0, VARIED);
}

function isConstant({ samples }: Column): boolean {
  return samples.length < 2;
}

function placeOf(name: string): number {
  const [side, number] = name.split(':');
  return Number(number) + (side === 'after' ? 1000 : 0);
}
