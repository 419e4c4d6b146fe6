import { once } from 'node:events';
import { Access, type AccessOptions, type Authenticate } from '../api/access.js';
import { Gateway } from '../api/gateway.js';
import type { Routes } from '../api/http/exchange.js';
import { createHttpHandler, type HttpHandler } from '../api/http/handler.js';
import { createHttpServer } from '../api/http/server.js';
import { ROUTES, WORKER_ROUTES } from '../api/routes.js';
import { SetupError } from '../protocol/errors.js';
import { withPeers } from '../protocol/optional-peers.js';
import { type Address, bind } from './bind.js';
import { envFileHasKeys } from './env-file.js';
import type { Service } from './service.js';
import type { GatewaySettings, ListenSettings } from './settings.js';

/** How long responses in progress, such as downloads, have to finish at a shutdown. */
const CLOSE_MS = 5000;
const IDLE_CHECK_MS = 50;
const MAX_METRICS_REQUESTS = 1000;
const GRPC_PEERS = ['@grpc/grpc-js', '@grpc/proto-loader', '@grpc/reflection'];

/** Keys come from environment variables and never from flags, which `ps` would show. */
export function accessFor(given: AccessOptions, authenticate?: Authenticate<unknown> | false): Access {
  const settings = { ...given, workerKeys: process.env.RAINCHECK_WORKER_KEY };
  if (authenticate === false) return new Access({ ...settings, noAuth: true });
  if (authenticate) return new Access({ ...settings, authenticate });
  const { RAINCHECK_KEYS, RAINCHECK_ADMIN_KEY } = process.env;
  if (!RAINCHECK_KEYS && !RAINCHECK_ADMIN_KEY && !settings.noAuth) refuseIfKeysIntended();
  return new Access({ ...settings, keys: RAINCHECK_KEYS || undefined, adminKey: RAINCHECK_ADMIN_KEY });
}

/** With no keys every caller is an admin, so this refuses to start if it looks as if keys were intended. */
function refuseIfKeysIntended(): void {
  const otherwise = 'To serve with no keys, pass --no-auth (in the library, noAuth: true).';
  const empty = ['RAINCHECK_KEYS', 'RAINCHECK_ADMIN_KEY'].find((name) => process.env[name] === '');
  if (empty) {
    throw new SetupError(
      `${empty} is set but empty, so every caller would be an admin. Give it a value, or unset it. ${otherwise}`,
    );
  }
  if (!envFileHasKeys()) return;
  throw new SetupError(
    './.env has keys that this process has not loaded, so every caller would be an admin. ' +
      `Start it with --env-file=.env, or set them as variables. ${otherwise}`,
  );
}

/** Starts the HTTP server and, with `--grpc-port`, the gRPC server. Returns the HTTP server's URL. */
export async function listen(service: Service, access: Access, settings: ListenSettings): Promise<string> {
  // The gRPC packages are optional peers. They load first, so that nothing is left listening if they are missing.
  const grpc =
    settings.grpcPort !== undefined &&
    (await withPeers(GRPC_PEERS, 'gRPC needs packages of its own. Run:', () => import('./listen-grpc.js')));
  const gateway = gatewayOf(service, access, settings);
  const url = await serveHttp(service, gateway, ROUTES, settings, '--port');
  if (grpc) {
    const address = await grpc.listenGrpc(service, gateway, settings, new URL(url));
    service.backend.log.info(`gRPC on ${address}`);
  }
  await service.takeBrokerSubmits();
  return url;
}

/** Serves a worker's metrics and health checks. */
export function listenForMetrics(service: Service, access: Access, address: Address): Promise<string> {
  const gateway = gatewayOf(service, access, { pollLimit: 0, submitLimit: 0, maxRequests: MAX_METRICS_REQUESTS });
  return serveHttp(service, gateway, WORKER_ROUTES, address, '--metrics-port');
}

/** A handler for every route, to mount in the user's own server. */
export async function createMountedHandler(
  service: Service,
  access: Access,
  settings: GatewaySettings,
): Promise<HttpHandler> {
  await service.takeBrokerSubmits();
  return createHttpHandler(gatewayOf(service, access, settings), ROUTES);
}

export function gatewayOf(
  service: Service,
  access: Access,
  settings: Partial<GatewaySettings> & Pick<GatewaySettings, 'pollLimit' | 'submitLimit' | 'maxRequests'>,
): Gateway {
  const { operations, monitoring, remoteWorkers } = service;
  const { maxBody: maxBodyBytes, maxFile: maxFileBytes, upstreamHeaders } = service.settings;
  const isStopping = (): boolean => service.stopping;
  return new Gateway(operations, monitoring, remoteWorkers, access, {
    ...settings,
    maxBodyBytes,
    maxFileBytes,
    upstreamHeaders,
    isStopping,
  });
}

async function serveHttp(
  service: Service,
  gateway: Gateway,
  routes: Routes,
  address: Address,
  flag: string,
): Promise<string> {
  const server = createHttpServer(createHttpHandler(gateway, routes), gateway.options.maxRequests);
  const url = await bind(server, address, flag);
  service.listeners.push({
    async close() {
      // Otherwise keep-alive would hold open a connection that was busy when the close began.
      const closeIdle = setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS);
      const closeAll = setTimeout(() => server.closeAllConnections(), CLOSE_MS);
      await once(server.close(), 'close');
      clearInterval(closeIdle);
      clearTimeout(closeAll);
    },
  });
  return url;
}
