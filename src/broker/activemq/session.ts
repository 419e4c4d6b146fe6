/** One STOMP connection: its login, its receipts and its heartbeats. */
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import { messageOf, SetupError } from '../../protocol/errors.js';
import { BROKER_TIMEOUT_MS } from '../broker.js';
import { RequestSocket } from '../request-socket.js';
import { type Host, hostAndPort } from '../server-url.js';
import type { Address } from './address.js';
import { type Frame, frameReader, type Headers, writeFrame } from './frames.js';

const HEARTBEAT_MS = 1000;
/** Timeouts are counted in our own heartbeats, so that a pause of this process is not blamed on the broker. */
const TIMEOUT_TICKS = BROKER_TIMEOUT_MS / HEARTBEAT_MS;
const CLOSE_MS = 2000;
/** Stands for the receipt of CONNECT, which has none. */
const LOGIN = 'login';

export class ErrorFrame extends Error {}

export class Session extends RequestSocket<string> {
  /** By subscription id. */
  readonly listeners = new Map<string, (message: Frame) => void>();
  readonly #socket: Socket;
  readonly #heartbeat = setInterval(() => this.#tick(), HEARTBEAT_MS);
  #ticks = 0;
  #readAt = 0;
  /** When the broker last made progress on our pending requests, as a tick. A slow broker that keeps answering is alive. */
  #advancedAt = 0;
  #lastId = 0;

  static async open(address: Address, cancel: AbortSignal): Promise<Session> {
    const { host, login } = address;
    const heartBeat = `${BROKER_TIMEOUT_MS},${HEARTBEAT_MS}`;
    const connectFrame = writeFrame('CONNECT', { 'accept-version': '1.2', host, 'heart-beat': heartBeat, ...login });
    const socket = dial(address);
    const session = new Session(socket);
    cancel.onabort = () => session.end(new Error('another host answered first'));
    await session.#exchange(LOGIN, connectFrame).catch((error: unknown) => {
      session.end(error as Error);
      // The broker's message is left out, since it repeats the user name, which may be a misplaced password.
      if (error instanceof ErrorFrame && /password|authenticat|authoriz/i.test(error.message)) {
        throw new SetupError(
          `ActiveMQ at ${hostAndPort(address)} refused the login. Check the user and password in --broker.`,
        );
      }
      throw (socket as TLSSocket).authorizationError ? tlsFailure(address, error) : error;
    });
    return session;
  }

  private constructor(socket: Socket) {
    super();
    const read = frameReader((frame) => this.#receive(frame));
    this.#socket = socket
      .setNoDelay()
      .on('error', (error) => this.end(error))
      .on('close', () => this.end(new Error('the connection closed')))
      .on('data', (chunk: Buffer) => {
        this.#readAt = this.#ticks;
        read(chunk);
      });
  }

  newId(): string {
    return String(++this.#lastId);
  }

  /** Asks for no receipt. If the broker refuses the frame, the connection is lost. */
  send(command: string, headers: Headers): void {
    this.#write(writeFrame(command, headers));
  }

  /** Resolves with the broker's receipt. */
  async request(command: string, headers: Headers, body?: string): Promise<void> {
    const receipt = this.newId();
    await this.#exchange(receipt, writeFrame(command, { ...headers, receipt }, body));
  }

  close(): Promise<void> {
    this.listeners.clear();
    return this.closeAfter(this.request('DISCONNECT', {}), CLOSE_MS);
  }

  #exchange(receipt: string, frame: string): Promise<void> {
    this.#write(frame);
    if (this.pending.size === 0) this.#advancedAt = this.#ticks;
    return this.confirmation(receipt);
  }

  /** Frames that are written in the same tick go out in one write. */
  #write(text: string): void {
    if (this.ended) return;
    if (!this.#socket.writableCorked) {
      this.#socket.cork();
      process.nextTick(() => this.#socket.uncork());
    }
    this.#socket.write(text);
  }

  #receive(frame: Frame): void {
    const { command, headers } = frame;
    if (command === 'MESSAGE') {
      this.listeners.get(headers.subscription as string)?.(frame);
      return;
    }
    const receipt = headers['receipt-id'] ?? LOGIN;
    const request = this.pending.get(receipt);
    if (receipt === this.pending.keys().next().value) this.#advancedAt = this.#ticks;
    this.pending.delete(receipt);
    if (command === 'RECEIPT' || command === 'CONNECTED') request?.resolve();
    else if (request) request.reject(new ErrorFrame(headers.message ?? 'the answer is not STOMP'));
    else this.end(new ErrorFrame(headers.message));
  }

  #tick(): void {
    const waited = ++this.#ticks - (this.pending.size > 0 ? Math.min(this.#readAt, this.#advancedAt) : this.#readAt);
    if (waited >= TIMEOUT_TICKS) this.end(new Error(`no answer in ${BROKER_TIMEOUT_MS / 1000} seconds`));
    else if (!this.pending.has(LOGIN)) this.#write('\n');
  }

  protected release(): void {
    clearInterval(this.#heartbeat);
    this.listeners.clear();
    this.#socket.destroy();
  }
}

function dial({ host, port, tls }: Address): Socket {
  if (!tls) return connectTcp({ host, port });
  try {
    return connectTls({ host, port, servername: isIP(host) ? undefined : host, ...tls });
  } catch (error) {
    throw tlsFailure({ host, port }, error);
  }
}

function tlsFailure(host: Host, error: unknown): SetupError {
  return new SetupError(
    `TLS to ActiveMQ at ${hostAndPort(host)} failed (${messageOf(error)}). Check the host, ca, cert and key in --broker.`,
  );
}
