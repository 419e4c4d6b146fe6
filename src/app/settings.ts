/** Every setting. `maxBody` is the flag `--max-body`, the variable `RAINCHECK_MAX_BODY`, and an option of the library. */
import type { Upstream } from '../task/upstream/tasks.js';
import { LOG_LEVELS, type LogLevel } from '../telemetry/log.js';
import { count, duration, list, type Settings, size, text, toggle, type Values } from './setting-kinds.js';

export const DEFAULT_FILES = '.raincheck/files';

export const STORE_SETTINGS = {
  store: {
    ...text('url'),
    help: 'sqlite:PATH, postgres://…, redis://… or memory:',
    fallback: 'sqlite:.raincheck/raincheck.db',
  },
  namespace: {
    placeholder: 'name',
    form: 'up to 40 letters, digits, dashes and underscores',
    parse: (value: string) => (/^\w[\w-]{0,39}$/.test(value) ? value : undefined),
    help: 'keeps apart deployments that share a server',
    fallback: 'raincheck',
  },
} satisfies Settings;

/** What every process needs. */
export const CORE_SETTINGS = {
  ...STORE_SETTINGS,
  broker: { ...text('url'), help: 'amqp://…, kafka://…, activemq://…, zmq://… or redis://… (default: none)' },
  brokerWait: {
    ...duration('0s'),
    help: 'how long a submit from the broker waits for a process that knows its task, or for room',
    fallback: '10m',
  },
  publishOutcomes: { ...toggle, help: 'send the outcome of what is submitted here to the broker' },
  files: { ...text('place'), help: `a folder, or s3://BUCKET/PREFIX (default with SQLite: ${DEFAULT_FILES})` },
  maxBody: { ...size('100mb'), help: 'the largest input or JSON result', fallback: '10mb' },
  maxFile: { ...size('5tb'), help: 'the largest file, upload or batch', fallback: '50gb' },
  maxSchedules: { ...count(0, 1_000_000), help: 'the most schedules that a tenant may make', fallback: '100' },
  gapTimeout: { ...duration('0s'), help: "how long a sender's later numbers wait for a missing one", fallback: '30s' },
  callbackAllow: {
    ...list('hosts', 'hosts or ranges'),
    help: 'private hosts or ranges that callbacks may reach, separated by commas (default: none)',
  },
  upstream: { ...text('url'), help: 'an HTTP service to make asynchronous, under /async (default: none)' },
  upstreamHeaders: {
    ...list('names', 'header names'),
    help: 'more request headers to store and forward, separated by commas (default: none)',
  },
  upstreamTimeout: { ...duration('1ms'), help: 'how long the upstream has for one request', fallback: '1h' },
  upstreamRetries: { ...count(0, 1000), help: 'further tries at a request that is safe to repeat', fallback: '8' },
  grace: { ...duration('0s'), help: 'how long a shutdown waits for attempts', fallback: '25s' },
  logLevel: {
    placeholder: 'level',
    form: `one of ${LOG_LEVELS.join(', ')}`,
    parse: (value: string): LogLevel | undefined => LOG_LEVELS.find((level) => level === value),
    help: LOG_LEVELS.join(', '),
    fallback: 'info',
  },
} satisfies Settings;

export const WORK_SETTINGS = {
  workers: { ...count(0, 256), help: 'handler processes; 0 serves the API alone', fallback: '1' },
  concurrency: { ...count(1, 100_000), help: 'attempts at once in each handler process', fallback: '16' },
  only: {
    ...list('tasks', 'task names'),
    help: 'the tasks that these workers take, separated by commas (default: all)',
  },
  lease: { ...duration('300ms'), help: 'how long a silent machine keeps its attempts', fallback: '10s' },
} satisfies Settings;

/** What the API needs, wherever it is mounted. */
export const GATEWAY_SETTINGS = {
  pollLimit: {
    ...count(0, 1_000_000),
    help: 'polls a second for one operation, after a burst of 50; 0 for no limit',
    fallback: '10',
  },
  submitLimit: { ...count(0, 1_000_000), help: 'submits a second for each tenant; 0 for no limit', fallback: '0' },
  maxRequests: { ...count(1, 1_000_000), help: 'HTTP requests under way at once, waits included', fallback: '20000' },
  mcpWait: {
    ...duration('0s', '60s'),
    help: 'how long an MCP client without tasks waits for a result, before it is given the id',
    fallback: '25s',
  },
  cors: {
    placeholder: 'origins',
    form: 'origins such as https://app.example.com, separated by commas, or *',
    parse: (value: string): string[] | undefined => {
      const origins = value.split(/[\s,]+/).map((each) => (each === '*' ? each : URL.parse(each)?.origin));
      return origins.every((origin) => origin && origin !== 'null') ? (origins as string[]) : undefined;
    },
    help: 'the origins of web pages that may call the API, separated by commas (default: none)',
  },
  publicUrl: {
    placeholder: 'url',
    form: 'an http:// or https:// URL with no query',
    parse: (value: string) =>
      /^https?:\/\/[^?#]+$/i.test(value) && URL.canParse(value) ? new URL(value).href.replace(/\/+$/, '') : undefined,
    help: 'the base of the URLs in answers, behind a proxy (default: from the request)',
  },
} satisfies Settings;

export const LISTEN_SETTINGS = {
  port: { ...count(0, 65_535), help: '0 takes a free one', fallback: '7246' },
  host: { ...text('address'), help: 'the address to bind', fallback: '127.0.0.1' },
  grpcPort: { ...count(0, 65_535), help: 'also serve gRPC, on this port (default: off)' },
  grpcCert: { ...text('file'), help: 'a PEM certificate, for gRPC over TLS' },
  grpcKey: { ...text('file'), help: "the certificate's PEM key" },
  ...GATEWAY_SETTINGS,
  noAuth: { ...toggle, help: 'serve with no keys on any address, making every caller an admin' },
} satisfies Settings;

/** `work` listens only if it is asked to. */
export const METRICS_SETTINGS = {
  metricsPort: { ...count(0, 65_535), help: 'serve /metrics, /healthz and /readyz on this port (default: off)' },
  host: LISTEN_SETTINGS.host,
  noAuth: LISTEN_SETTINGS.noAuth,
} satisfies Settings;

/** `RAINCHECK_URL` is for the client commands, and may be set beside a worker that has a store. */
export const REMOTE_SETTINGS = {
  workerUrl: {
    ...text('url'),
    flag: 'url',
    help: 'take work from this gateway, and use no store (variable: RAINCHECK_WORKER_URL)',
  },
} satisfies Settings;

export type CoreSettings = Values<typeof CORE_SETTINGS>;
export type WorkSettings = Values<typeof WORK_SETTINGS>;
export type ListenSettings = Values<typeof LISTEN_SETTINGS>;
export type GatewaySettings = Values<typeof GATEWAY_SETTINGS>;
export type MetricsSettings = Values<typeof METRICS_SETTINGS>;

export function upstreamOf(
  settings: CoreSettings,
  hasFiles: boolean = settings.files !== undefined,
): Upstream | undefined {
  const { upstream: url, upstreamRetries: retries, upstreamTimeout: timeoutMs } = settings;
  return url === undefined ? undefined : { url, retries, timeoutMs, hasFiles };
}
