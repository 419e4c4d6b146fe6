import { messageOf, SetupError } from '../../protocol/errors.js';

const ADVICE: [cause: RegExp, advice: string][] = [
  [/Handshake terminated.*ACCESS.REFUSED/, 'Check the user and password in the URL.'],
  // The client drops the server's reason, which is only in the server's log.
  [
    /Expected ConnectionOpenOk/,
    'Check that the virtual host at the end of the URL exists, and that the user may use it.',
  ],
  [/ACCESS.REFUSED/, "Let the user configure, write and read the namespace's names, and write to amq.default."],
  [/PRECONDITION.FAILED/, 'If it was declared in another way, delete it or choose another --namespace.'],
  [/wrong version number/, 'That port does not speak TLS. Use amqp://, or the port for TLS.'],
  [/does not match certificate/, 'Name each host in the URL as its certificate does.'],
  [
    /certificate|SSL routines|PEM routines|DECODER routines|key values mismatch/i,
    'Give its authority as ?ca=PATH and, if it asks for them, your own ?cert=PATH&key=PATH.',
  ],
];

/** A `SetupError` if a retry cannot help, and otherwise the error itself. */
export function setupFailure(error: unknown, place: string): unknown {
  const message = messageOf(error).trim();
  const advice = ADVICE.find(([pattern]) => pattern.test(message))?.[1];
  return advice ? new SetupError(`Cannot use RabbitMQ at ${place} (${message}). ${advice}`) : error;
}
