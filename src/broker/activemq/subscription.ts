/**
 * A resizable window over STOMP, where a prefetch is fixed and an UNSUBSCRIBE takes back all that is unacknowledged.
 * The window is the sum of its slices, each with STOMP subscriptions of its own. It grows by adding a slice, and
 * shrinks by retiring the newest. A retired slice holds back its acknowledgements, so that the broker cannot refill it,
 * and sends them when its last delivery is done.
 */
import type { Consumer, Subscription } from '../broker.js';
import type { Frame } from './frames.js';
import type { Session } from './session.js';

interface Slice {
  prefetch: number;
  subscriptions: string[];
  /** Delivered, and not yet acknowledged by the consumer. */
  inUse: number;
  /** Set once it is retired: the acknowledgements that it holds back. */
  heldAcks?: string[];
}

export class StompSubscription implements Subscription {
  readonly #active: Slice[] = [];
  readonly #retired = new Set<Slice>();
  /** What the broker sent beyond the window, oldest first. */
  #buffered: { slice: Slice; message: Frame }[] = [];
  #size = 0;
  #inUse = 0;

  constructor(
    private readonly session: Session,
    private readonly destinations: string[],
    private readonly receive: Consumer['receive'],
  ) {}

  setWindow(size: number): void {
    this.#size = size;
    let prefetch = this.#active.reduce((sum, slice) => sum + slice.prefetch, 0);
    while (prefetch > size) {
      const slice = this.#active.pop() as Slice;
      prefetch -= slice.prefetch;
      slice.heldAcks = [];
      this.#retired.add(slice);
      if (slice.inUse === 0) this.#end(slice);
    }
    if (prefetch < size) this.#add(size - prefetch);
    this.#deliver();
  }

  /** Sends the acknowledgements that are held back. */
  close(): void {
    for (const slice of this.#retired) this.#end(slice);
  }

  #add(prefetch: number): void {
    const slice: Slice = { prefetch, subscriptions: [], inUse: 0 };
    this.#active.push(slice);
    for (const destination of this.destinations) {
      const id = this.session.newId();
      slice.subscriptions.push(id);
      this.session.listeners.set(id, (message) => {
        this.#buffered.push({ slice, message });
        this.#deliver();
      });
      const headers = { id, destination, ack: 'client-individual', 'activemq.prefetchSize': String(prefetch) };
      this.session.send('SUBSCRIBE', headers);
    }
  }

  #deliver(): void {
    while (this.#inUse < this.#size) {
      const next = this.#buffered.shift();
      if (!next) return;
      const { slice, message } = next;
      const { ack, 'message-id': id, 'reply-to': name, 'correlation-id': correlationId } = message.headers;
      slice.inUse++;
      this.#inUse++;
      const replyTo = name ? { name, correlationId } : undefined;
      this.receive({ body: message.body, id, replyTo, ack: () => this.#acknowledge(slice, ack as string) });
    }
  }

  #acknowledge(slice: Slice, id: string): void {
    slice.inUse--;
    this.#inUse--;
    if (!slice.heldAcks) this.session.send('ACK', { id });
    else slice.heldAcks.push(id);
    if (slice.heldAcks && slice.inUse === 0) this.#end(slice);
    // Deferred, or a consumer that acknowledges inside `receive` would recurse.
    if (this.#buffered.length > 0) queueMicrotask(() => this.#deliver());
  }

  #end(slice: Slice): void {
    this.#retired.delete(slice);
    this.#buffered = this.#buffered.filter((each) => each.slice !== slice);
    for (const id of slice.heldAcks ?? []) this.session.send('ACK', { id });
    for (const id of slice.subscriptions) {
      this.session.listeners.delete(id);
      this.session.send('UNSUBSCRIBE', { id });
    }
  }
}
