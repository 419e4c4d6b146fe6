/** `grpc.health.v1.Health`, which reports what `/readyz` does. Written here to spare users another package. */
import {
  type handleServerStreamingCall,
  type handleUnaryCall,
  type Server,
  type ServerWritableStream,
  type ServiceDefinition,
  status,
} from '@grpc/grpc-js';
import { quote } from '../../protocol/suggest.js';
import type { Gateway } from '../gateway.js';
import { SCHEMA } from './schema.js';

const CHECK_EVERY_MS = 1000;

interface HealthRequest {
  service?: string;
}

/** The empty service name means the whole server. Returns a function that stops the checks. */
export function reportHealth(gateway: Gateway, server: Server, services: readonly string[]): () => void {
  const names = ['', ...services];
  const watchers = new Set<ServerWritableStream<HealthRequest, object>>();
  let health = { status: 'SERVING' };

  const Check: handleUnaryCall<HealthRequest, object> = ({ request: { service = '' } }, answer) => {
    if (names.includes(service)) answer(null, health);
    else answer({ code: status.NOT_FOUND, details: `There is no service ${quote(service)}.` });
  };
  const List: handleUnaryCall<object, object> = (_call, answer) =>
    answer(null, { statuses: Object.fromEntries(names.map((name) => [name, health])) });
  const Watch: handleServerStreamingCall<HealthRequest, object> = (stream) => {
    const isKnown = names.includes(stream.request.service ?? '');
    stream.write(isKnown ? health : { status: 'SERVICE_UNKNOWN' });
    if (isKnown) watchers.add(stream.on('cancelled', () => watchers.delete(stream)));
  };
  server.addService(SCHEMA['grpc.health.v1.Health'] as ServiceDefinition, { Check, List, Watch });

  const timer = setInterval(async () => {
    const now = await gateway.checkReady().then(
      () => 'SERVING',
      () => 'NOT_SERVING',
    );
    if (now === health.status) return;
    health = { status: now };
    for (const watcher of watchers) watcher.write(health);
  }, CHECK_EVERY_MS).unref();
  return () => clearInterval(timer);
}
