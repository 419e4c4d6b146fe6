/**
 * An operation keeps its places under `maxActive` while it waits for its children. If a child needs such a place too, and
 * every holder is waiting for a child that does, none will ever be freed. That is looked for when somebody starts to
 * wait, and again from time to time, since a lowered limit can cause it too.
 *
 * A child's lineage lists the places that its ancestors hold. A child that needs the same gate is tagged with each of
 * them, so that others can tell that the holder is waiting. A status record lists each such wait, from before its children are stored.
 */

import type { Backend } from '../backend/backend.js';
import { isOfKey } from '../lifecycle/gates.js';
import { digest } from '../lifecycle/ids.js';
import { OWN_TAG } from '../protocol/tags.js';
import type { JournalRecord } from '../steps/records.js';
import {
  type Appended,
  type Children,
  type Claimed,
  type Gate,
  MAX_TAGS,
  PATIENCE_MS,
  type Store,
} from '../store/store.js';
import { isBuiltIn } from '../task/task.js';
import { fillPage } from './read/listing.js';

/** The start of an item of a lineage, which goes on with the JSON of a `Place`. A stored format. */
const PLACE = 'place ';
type Place = [task: string, gate: string, holder: string];

/** Each record is named after a parent and its group of children. A stored format. */
const CONTESTED_RECORDS = 'contested-places';
interface Contested {
  parent: string;
  group: string;
  tenant: string;
  places: Place[];
  /** The children cannot be listed yet. */
  isStarting: boolean;
}

const STARTING_MS = 3 * PATIENCE_MS;
const WAITING_MS = 366 * 24 * 3_600_000;

type Parent = Pick<Claimed, 'id' | 'tenant' | 'task' | 'gates'>;

/** Adds the parent's places to the children's lineage, and calls `append` unless they could never start. */
export async function unlessDeadlocked(
  store: Store,
  parent: Parent,
  children: Children,
  append: () => Promise<Appended>,
): Promise<Appended | { kind: 'deadlock'; limit: string }> {
  const places = isBuiltIn(parent.task) ? [] : addPlaces(parent, children);
  const contested = places.length > 0 ? tagContested(places, children) : undefined;
  if (!contested?.size) return append();

  const { id, tenant } = parent;
  const wait = { parent: id, group: children.group?.name as string, tenant, places: [...contested.keys()] };
  await putRecord(store, { ...wait, isStarting: true }, WAITING_MS);
  try {
    for (const [[task], gate] of contested)
      if (await isJammed(store, tenant, task, gate)) return { kind: 'deadlock', limit: limitOf(gate) };
    return await append();
  } finally {
    await putRecord(store, { ...wait, isStarting: false }, WAITING_MS).catch(() => undefined);
  }
}

/** For a deadlock that began later, when a limit was lowered. It fails one wait at each such gate. `now` is the store's time. */
export async function breakDeadlocks({ store, commits, events }: Backend, now: number): Promise<void> {
  const broken = new Set<string>();
  // The newest first, as when a deadlock is found at once.
  for (const { at, ...wait } of (await readContested(store)).reverse()) {
    if (wait.isStarting && now - at < STARTING_MS) continue;
    const { parent, group, tenant, places } = wait;
    let isWaiting = false;
    for (const place of places) {
      const query = { parent, tag: tagOf(place), status: 'queued', limit: 1, oldestFirst: true } as const;
      const [child] = (await fillPage(store, query)).operations;
      isWaiting ||= child !== undefined;
      const [task, name] = place;
      const gate = child?.hold?.gate === name ? (await store.get([child.id]))[0]?.outlook?.gate : undefined;
      if (!gate || broken.has(`${task} ${tenant}`) || !(await isJammed(store, tenant, task, gate))) continue;
      broken.add(`${task} ${tenant}`);
      const record: JournalRecord = { kind: 'deadlock', group, task, limit: limitOf(gate) };
      await commits.append({ id: parent, entries: [{ name: `deadlock:${group}`, text: JSON.stringify(record) }] });
      events.emit('work');
    }
    if (!isWaiting) await putRecord(store, wait, 0);
  }
}

function putRecord(store: Store, wait: Contested, keepForMs: number): Promise<void> {
  const name = `${wait.parent} ${wait.group}`;
  return store.oversight.putRecords([{ kind: CONTESTED_RECORDS, name, text: JSON.stringify(wait), keepForMs }]);
}

async function readContested(store: Store): Promise<(Contested & { at: number })[]> {
  return (await store.oversight.readRecords(CONTESTED_RECORDS)).map(({ text, at }) => ({ ...JSON.parse(text), at }));
}

function limitOf({ name, width }: Gate): string {
  return `${isOfKey(name) ? 'perKey' : 'perTenant'}.maxActive of ${width}`;
}

/** Returns every place that the children's ancestors hold. */
function addPlaces({ id, task, gates = [] }: Parent, children: Children): Place[] {
  const own = gates.filter(({ perMs }) => perMs === undefined);
  if (own.length === 0 && !children.lineage?.includes(PLACE)) return [];
  const lineage = JSON.parse(children.lineage ?? '[0]') as (number | string)[];
  lineage.push(...own.map(({ name }) => PLACE + JSON.stringify([task, name, id] satisfies Place)));
  children.lineage = JSON.stringify(lineage);
  return lineage.flatMap((item) =>
    typeof item === 'string' && item.startsWith(PLACE) ? [JSON.parse(item.slice(PLACE.length)) as Place] : [],
  );
}

/** Returns the places whose gate a child needs. */
function tagContested(places: Place[], { submissions }: Children): Map<Place, Gate> {
  const contested = new Map<Place, Gate>();
  for (const child of submissions) {
    for (const place of places) {
      const gate = child.task === place[0] && child.gates?.find(({ name }) => name === place[1]);
      if (!gate) continue;
      contested.set(place, gate);
      child.tags = [...(child.tags ?? []), tagOf(place)].slice(0, MAX_TAGS);
    }
  }
  return contested;
}

async function isJammed(store: Store, tenant: string, task: string, { name, width }: Gate): Promise<boolean> {
  const holders = await store.holders({ task, tenant, name });
  if (holders.length < width) return false;
  // The records are read first, since one stops being `isStarting` only once its children can be listed.
  const waits = await readContested(store);
  const latest = waits.at(-1)?.at ?? 0;
  const starting = new Set(
    waits.flatMap((wait) => (wait.isStarting && latest - wait.at < STARTING_MS ? wait.places.map(tagOf) : [])),
  );
  for (const holder of holders) {
    const tag = tagOf([task, name, holder]);
    if (
      !starting.has(tag) &&
      (await fillPage(store, { tenant, tag, status: 'queued', limit: 1 })).operations.length === 0
    )
      return false;
  }
  return true;
}

function tagOf(place: Place): string {
  return `${OWN_TAG}needs.${digest(place).slice(0, 32)}`;
}
