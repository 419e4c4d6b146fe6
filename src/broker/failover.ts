/** Connects to whichever host of a list answers first. */
import { messageOf, SetupError } from '../protocol/errors.js';
import type { ConnectOptions } from './broker.js';
import { type Host, hostAndPort } from './server-url.js';
import { withTimeout } from './timeout.js';

/** How long a host is tried before the next one is tried too. A slow host may still win after that. */
export const HEAD_START_MS = 1000;

/** `cancel` aborts when another host has won. The function must then close all that it opened, even if it resolved. */
type Open<At, Opened> = (host: At, cancel: AbortSignal) => Promise<Opened>;

/**
 * Tries the hosts in order, each as soon as the previous one has failed or had its head start. Each lost connection
 * rotates the list by one, so a host that accepts connections and then drops them is not always tried first.
 */
export async function firstToOpen<At extends Host, Opened>(
  hosts: At[],
  { losses = 0, onWarning }: Partial<Pick<ConnectOptions, 'losses' | 'onWarning'>>,
  open: Open<At, Opened>,
): Promise<Opened> {
  const rotated = hosts.map((_, index) => hosts[(index + losses) % hosts.length] as At);
  const attempts: { cancel: AbortController; opening: Promise<Opened> }[] = [];
  const setupErrors: SetupError[] = [];
  let winner: { cancel: AbortController; opened: Opened } | undefined;

  for (const host of rotated) {
    const cancel = new AbortController();
    const opening = open(host, cancel.signal);
    const ended = opening.then(
      (opened) => {
        winner ??= { cancel, opened };
      },
      (error: unknown) => {
        if (error instanceof SetupError) setupErrors.push(error);
      },
    );
    attempts.push({ cancel, opening });
    const anyResult = Promise.any([ended, ...attempts.map((each) => each.opening)]);
    await withTimeout(HEAD_START_MS, anyResult).catch(() => undefined);
    if (winner) break;
  }
  const failure = await Promise.any(attempts.map(({ opening }) => opening)).then(
    () => undefined,
    (error: AggregateError) => error,
  );
  if (!winner) throw setupErrors[0] ?? describeFailures(rotated, failure?.errors ?? []);

  for (const { cancel } of attempts) if (cancel !== winner.cancel) cancel.abort();
  for (const { message } of setupErrors) onWarning?.(`${message} Another host is in use.`);
  return winner.opened;
}

function describeFailures(hosts: Host[], errors: unknown[]): Error {
  const causes = errors.map((error, index) => {
    // Trying several addresses of one name fails with an AggregateError, which has no message.
    const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    const place = hostAndPort(hosts[index] as Host);
    return message.includes(place) ? message : `${place}: ${message}`;
  });
  return new Error(causes.join('; '));
}
