import { once } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import {
  type handleServerStreamingCall,
  type handleUnaryCall,
  Server,
  type ServerUnaryCall,
  type ServiceDefinition,
} from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { refuseToken } from '../../operations/tokens.js';
import { invalid } from '../../protocol/errors.js';
import { ENVELOPE_BYTES } from '../../protocol/json.js';
import type { Gateway } from '../gateway.js';
import { findSubmitHeader } from '../http/request.js';
import { Session } from '../session.js';
import { reportHealth } from './health.js';
import { type Call, OPERATIONS, sendSignal, submit, TASKS, type Unary, watch } from './methods.js';
import { decodeRequest, type Request } from './read.js';
import { reflectedSchema, SCHEMA } from './schema.js';
import { refusalStatus } from './status.js';

const SERVICES = ['raincheck.v1.Tasks', 'google.longrunning.Operations'] as const;
/** All that a token may call. */
const TOKENS_METHODS = ['Submit', 'Watch', 'ReadOutput', 'GetOperation', 'WaitOperation', 'CancelOperation'];

/** A request that is not yet decoded. Its method decodes it, after the caller has been authenticated. */
interface RawRequest {
  body: Buffer;
  decode(): Request;
}

export interface GrpcServer {
  server: Server;
  stopChecks(): void;
}

/** `baseUrl` gives the URL of the HTTP API, from the host name that the gRPC caller used. */
export function createGrpcServer(gateway: Gateway, baseUrl: (authority: string) => string): GrpcServer {
  const server = new Server({ 'grpc.max_receive_message_length': gateway.options.maxBodyBytes + ENVELOPE_BYTES });

  async function authenticate(incoming: ServerUnaryCall<RawRequest, object>): Promise<Call> {
    const canceled = new AbortController();
    incoming.on('cancelled', () => canceled.abort());
    const headers = { ...incoming.metadata.getMap(), host: incoming.getHost() } as IncomingHttpHeaders;
    const caller = await gateway.identify(headers, { headers });
    if (!TOKENS_METHODS.includes(incoming.getPath().split('/').at(-1) as string)) refuseToken(caller);
    const option = findSubmitHeader(headers);
    if (option) throw invalid(`Over gRPC, "${option}" is not metadata. Use the request's field.`);
    const address = incoming.getPeer().replace(/:\d+$/, '');
    const session = new Session(gateway, caller, address, baseUrl(incoming.getHost()), headers);
    return { session, deadline: Number(incoming.getDeadline()), signal: canceled.signal };
  }

  const serve =
    (method: (received: RawRequest, call: Call) => Promise<object>): handleUnaryCall<RawRequest, object> =>
    (incoming, answer) =>
      authenticate(incoming)
        .then((call) => method(incoming.request, call))
        .then(
          (message) => answer(null, message),
          (error: unknown) => answer(refusalStatus(gateway.toPublicError(error))),
        );

  const unary = (method: Unary): handleUnaryCall<RawRequest, object> =>
    serve((received, call) => method(received.decode(), call));
  const Submit = serve(({ body }, call) => submit(body, call));
  const Signal = serve(({ body }, call) => sendSignal(body, call));

  const Watch: handleServerStreamingCall<RawRequest, object> = async (stream) => {
    try {
      const call = await authenticate(stream);
      for await (const message of watch(stream.request.decode(), call)) {
        if (!stream.write(message)) await once(stream, 'drain', { signal: call.signal });
      }
      stream.end();
    } catch (error) {
      if (!stream.cancelled) stream.emit('error', refusalStatus(gateway.toPublicError(error)));
    }
  };

  server.addService(definitionOf(SERVICES[0]), { ...mapValues(TASKS, unary), Submit, Signal, Watch });
  server.addService(definitionOf(SERVICES[1]), mapValues(OPERATIONS, unary));
  new ReflectionService(reflectedSchema()).addToServer(server);
  return { server, stopChecks: reportHealth(gateway, server, SERVICES) };
}

function definitionOf(service: string): ServiceDefinition {
  return mapValues(SCHEMA[service] as ServiceDefinition, (method) => ({
    ...method,
    requestDeserialize: (body: Buffer): RawRequest => ({ body, decode: () => decodeRequest(method, body) }),
  }));
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}
