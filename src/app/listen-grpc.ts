import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { ServerCredentials } from '@grpc/grpc-js';
import type { Gateway } from '../api/gateway.js';
import { createGrpcServer } from '../api/grpc/server.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import type { Service } from './service.js';
import type { ListenSettings } from './settings.js';

/** How long a graceful close may take. A health `Watch` stream never ends by itself. */
const CLOSE_MS = 2000;

/** Starts the gRPC server on the same host as the HTTP server, and returns its address. */
export async function listenGrpc(
  service: Service,
  gateway: Gateway,
  settings: ListenSettings,
  http: URL,
): Promise<string> {
  const credentials = await credentialsOf(settings);
  const baseUrl = (authority: string): string =>
    gateway.options.publicUrl ?? `http://${authority.replace(/:\d+$/, '')}:${http.port || 80}`;
  const { server, stopChecks } = createGrpcServer(gateway, baseUrl);
  service.listeners.push({
    async close() {
      stopChecks();
      await Promise.race([promisify(server.tryShutdown).call(server), sleep(CLOSE_MS, undefined, { ref: false })]);
      server.forceShutdown();
    },
  });
  const address = `${http.hostname}:${settings.grpcPort}`;
  const port = await promisify(server.bindAsync)
    .call(server, address, credentials)
    .catch((error: unknown) => {
      throw new SetupError(`Cannot listen for gRPC on ${address} (${messageOf(error)}). Choose another --grpc-port.`);
    });
  return `${http.hostname}:${port}`;
}

async function credentialsOf({ grpcCert, grpcKey }: ListenSettings): Promise<ServerCredentials> {
  if (grpcCert === undefined && grpcKey === undefined) return ServerCredentials.createInsecure();
  if (grpcCert === undefined || grpcKey === undefined)
    throw new SetupError('--grpc-cert and --grpc-key go together. Give both.');
  try {
    const [cert, key] = await Promise.all([readFile(grpcCert), readFile(grpcKey)]);
    createSecureContext({ cert, key });
    return ServerCredentials.createSsl(null, [{ cert_chain: cert, private_key: key }]);
  } catch (error) {
    throw new SetupError(
      `Cannot use --grpc-cert and --grpc-key (${messageOf(error)}). Give the paths of a PEM certificate and its key.`,
    );
  }
}
