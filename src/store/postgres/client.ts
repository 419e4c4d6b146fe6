/** The class of every connection that Raincheck opens, so that each one follows the URL's rules. */
import pg from 'pg';
import pgpass from 'pgpass';
import { PATIENCE_MS } from '../store.js';
import type { Host } from './address.js';
import { readOnly, UnusableServer } from './failures.js';

export class HostClient extends pg.Client {
  readonly #host: Host;

  constructor(host: Host, extras?: pg.ClientConfig) {
    const config = host.config();
    // The driver would read the password file by itself, but with a warning on standard error.
    const fromFile = (login?: Pick<pg.ClientConfig, 'port' | 'database' | 'user'>): Promise<string> =>
      new Promise((resolve, reject) =>
        pgpass({ ...login, host: host.name }, (password) =>
          password ? resolve(password) : reject(new Error('it asks for a password, and none was given')),
        ),
      );
    super({ ...config, password: config.password ?? fromFile, ...extras });
    this.#host = host;
    // A broken connection also fails its query, which is where the error is handled.
    this.on('error', () => undefined);
    // If a commit's wait for a synchronous standby is canceled, Postgres only warns, and then reports success.
    this.on('notice', ({ routine }) => {
      if (routine === 'SyncRepWaitForLSN') hangUp(this.connection, new Error('its standby did not confirm a commit'));
    });
  }

  override connect(): Promise<pg.Client>;
  override connect(callback: (error: Error) => void): void;
  override connect(callback?: (error: Error) => void): Promise<pg.Client> | undefined {
    const connecting = this.#connectAndCheck();
    if (!callback) return connecting;
    connecting.then(() => (callback as () => void)(), callback);
    return undefined;
  }

  async #connectAndCheck(): Promise<pg.Client> {
    const { mustBindChannel, mustBeWritable } = this.#host;
    try {
      const isBound = mustBindChannel ? watchLogin(this.connection) : undefined;
      await super.connect();
      if (isBound?.() === false) throw notBound();
      if (mustBeWritable && (await this.#isReadOnly())) throw readOnly();
      return this;
    } catch (error) {
      void this.end();
      this.connection.stream.destroy();
      throw error;
    }
  }

  async #isReadOnly(): Promise<boolean> {
    const query = { text: 'SHOW transaction_read_only', query_timeout: PATIENCE_MS };
    return (await this.query(query)).rows[0].transaction_read_only === 'on';
  }
}

/**
 * The driver binds the channel if the server offers to, and otherwise logs however the server asks. These
 * listeners run first, and disconnect before it can send a password. The result tells whether the login was bound.
 */
function watchLogin(connection: pg.Connection): () => boolean {
  let isBound = false;
  const refuse = (): void => hangUp(connection, notBound());
  connection
    .on('authenticationCleartextPassword', refuse)
    .on('authenticationMD5Password', refuse)
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
    })
    // The driver checks the server's proof in this message, and fails the connection if it is wrong.
    .on('authenticationSASLFinal', () => {
      isBound = true;
    });
  return () => isBound;
}

/** Fails whatever is in progress, before the driver reads any later message. */
function hangUp(connection: pg.Connection, error: Error): void {
  connection.stream.destroy();
  connection.emit('error', error);
}

function notBound(): UnusableServer {
  return new UnusableServer(
    'it did not bind the login to the TLS channel, as channel_binding=require demands',
    'Give the user a SCRAM password that pg_hba.conf asks for, or use channel_binding=prefer.',
  );
}
