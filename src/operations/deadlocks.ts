/**
 * An operation keeps its places under `maxActive` while it waits for its children. If a child needs such a place too, and
 * every holder is waiting for a child that does, none will ever be freed. That state can only begin when somebody starts
 * to wait, so it is looked for then.
 *
 * A child's lineage lists the places that its ancestors hold. A child that needs the same gate is tagged with each of
 * them, so that others can tell that the holder is waiting. A status record says the same while the child is being stored.
 */

import { isOfKey } from '../lifecycle/gates.js';
import { digest } from '../lifecycle/ids.js';
import { OWN_TAG } from '../protocol/tags.js';
import {
  type Appended,
  type Children,
  type Claimed,
  type Gate,
  MAX_TAGS,
  PATIENCE_MS,
  type Store,
} from '../store/store.js';

/** The start of an item of a lineage, which goes on with the JSON of a `Place`. A stored format. */
const PLACE = 'place ';
type Place = [task: string, gate: string, holder: string];

const STARTING_RECORDS = 'starting-children';
const STARTING_MS = 3 * PATIENCE_MS;

type Parent = Pick<Claimed, 'id' | 'tenant' | 'task' | 'gates'>;

/** Adds the parent's places to the children's lineage, and calls `append` unless they could never start. */
export async function unlessDeadlocked(
  store: Store,
  parent: Parent,
  children: Children,
  append: () => Promise<Appended>,
): Promise<Appended | { kind: 'deadlock'; limit: string }> {
  const places = addPlaces(parent, children);
  const contested = places.length > 0 ? tagContested(places, children) : new Map<Place, Gate>();
  if (contested.size === 0) return append();

  const announce = (keepForMs: number): Promise<void> =>
    store.oversight.putRecords(
      [...contested.keys()].map((place) => ({
        kind: STARTING_RECORDS,
        name: `${tagOf(place)} ${parent.id}`,
        text: '',
        keepForMs,
      })),
    );
  await announce(STARTING_MS);
  try {
    for (const [[task], gate] of contested) {
      if (await isJammed(store, parent.tenant, task, gate))
        return { kind: 'deadlock', limit: `${isOfKey(gate.name) ? 'perKey' : 'perTenant'}.maxActive of ${gate.width}` };
    }
    return await append();
  } finally {
    await announce(0).catch(() => undefined);
  }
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
  // The records are read first, since a record is deleted only once its children can be listed.
  const records = await store.oversight.readRecords(STARTING_RECORDS);
  const starting = new Set(records.map((record) => record.name.split(' ')[0]));
  for (const holder of holders) {
    const tag = tagOf([task, name, holder]);
    if (starting.has(tag)) continue;
    if ((await store.list({ tenant, tag, status: 'queued', limit: 1 })).operations.length === 0) return false;
  }
  return true;
}

function tagOf(place: Place): string {
  return `${OWN_TAG}needs.${digest(place).slice(0, 32)}`;
}
