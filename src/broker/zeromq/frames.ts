/** The protocol between a hub and its peers. A message is three frames: `PROTOCOL`, the namespace, and JSON. */

const PROTOCOL = 'raincheck/1';

export const MAX_FRAME_BYTES = 1_048_576;
/** With `MAX_TEXT`, keeps a message within a frame however its text is escaped. */
const MAX_BATCH = 128;
/** For a notice or a task's name. Ours are far shorter. */
const MAX_TEXT = 512;

export type TaskNotice = [task: string, body: string];
export type Assignment = [ticket: number, body: string];

/** A message with an `id` is confirmed with `done`. */
export type ToHub = { id?: number } & (
  | { say: 'hello' | 'beat' | 'bye' }
  | { say: 'publish'; notices: TaskNotice[] }
  | { say: 'want'; tasks: string[]; window: number }
  | { say: 'ack'; tickets: number[] }
);

/** The refusals are `stranger` (another namespace), `forgotten` (an unknown or timed-out peer) and `full`. */
export type ToPeer =
  | { say: 'beat' | 'stranger' | 'forgotten' | 'full' }
  | { say: 'done'; id: number }
  | { say: 'work'; dealt: Assignment[] };

type Check = (value: unknown) => boolean;
type Shapes<Body extends { say: string }> = Record<Body['say'], Record<string, Check>>;

const count: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const text: Check = (value) => typeof value === 'string' && value.length <= MAX_TEXT;
const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const bodyWith =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.length === 2 && check(value[0]) && text(value[1]);

const TO_HUB: Shapes<ToHub> = {
  hello: {},
  beat: {},
  bye: {},
  publish: { notices: listOf(bodyWith(text)) },
  want: { tasks: listOf(text), window: count },
  ack: { tickets: listOf(count) },
};
const TO_PEER: Shapes<ToPeer> = {
  beat: {},
  stranger: {},
  forgotten: {},
  full: {},
  done: { id: count },
  work: { dealt: listOf(bodyWith(count)) },
};

export interface Received<Body> {
  namespace: string;
  message: Body;
}

export function toFrames(namespace: string, body: ToHub | ToPeer): string[] {
  return [PROTOCOL, namespace, JSON.stringify(body)];
}

/** Both return undefined for frames that are not ours. */
export const readToHub = (frames: Buffer[]): Received<ToHub> | undefined => read(frames, TO_HUB);
export const readToPeer = (frames: Buffer[]): Received<ToPeer> | undefined => read(frames, TO_PEER);

export function inBatches<Item>(items: Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / MAX_BATCH) }, (_, index) =>
    items.slice(index * MAX_BATCH, (index + 1) * MAX_BATCH),
  );
}

function read<Body extends { say: string }>(frames: Buffer[], shapes: Shapes<Body>): Received<Body> | undefined {
  if (frames.length !== 3 || String(frames[0]) !== PROTOCOL) return undefined;
  try {
    const body = JSON.parse(String(frames[2]));
    if (typeof body.say !== 'string' || !Object.hasOwn(shapes, body.say) || !count(body.id ?? 0)) return undefined;
    const fits = Object.entries(shapes[body.say as Body['say']]).every(([name, check]) => check(body[name]));
    return fits ? { namespace: String(frames[1]), message: body } : undefined;
  } catch {
    return undefined;
  }
}
