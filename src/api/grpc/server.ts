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
import { RaincheckError } from '../../protocol/errors.js';
import { ENVELOPE_BYTES } from '../../protocol/json.js';
import type { Gateway } from '../gateway.js';
import { Session } from '../session.js';
import { reportHealth } from './health.js';
import { type Call, OPERATIONS, submit, TASKS, type Unary, watch } from './methods.js';
import { decodeRequest, type Request } from './read.js';
import { reflectedSchema, SCHEMA } from './schema.js';
import { refusalStatus } from './status.js';

const SERVICES = ['raincheck.v1.Tasks', 'google.longrunning.Operations'] as const;

type Incoming = ServerUnaryCall<Received, object>;

/** A request is decoded only once its caller is known, and only as its method needs. */
interface Received {
  body: Buffer;
  decode(): Request;
}

export interface GrpcServer {
  server: Server;
  stopChecks(): void;
}

/** `baseUrl` is where the same callers reach HTTP, given the host that they named. */
export function createGrpcServer(gateway: Gateway, baseUrl: (authority: string) => string): GrpcServer {
  const server = new Server({
    'grpc.max_receive_message_length': gateway.options.maxBodyBytes + ENVELOPE_BYTES,
  });

  async function begin(incoming: Incoming): Promise<Call> {
    const gone = new AbortController();
    incoming.on('cancelled', () => gone.abort());
    const headers = { ...incoming.metadata.getMap(), host: incoming.getHost() } as IncomingHttpHeaders;
    const caller = await gateway.access.identify({ headers });
    const option = Object.keys(headers).find((name) => /^(idempotency-key$|raincheck-)/.test(name));
    if (option)
      throw new RaincheckError('invalid_input', `Over gRPC, "${option}" is not metadata. Use the request's field.`);
    const session = new Session(
      gateway,
      caller,
      incoming.getPeer().replace(/:\d+$/, ''),
      baseUrl(incoming.getHost()),
      headers.traceparent,
    );
    return { session, deadline: Number(incoming.getDeadline()), signal: gone.signal };
  }

  const serve =
    (method: (received: Received, call: Call) => Promise<object>): handleUnaryCall<Received, object> =>
    (incoming, answer) =>
      begin(incoming)
        .then((call) => method(incoming.request, call))
        .then(
          (message) => answer(null, message),
          (error: unknown) => answer(refusalStatus(gateway.explain(error))),
        );

  const unary = (method: Unary): handleUnaryCall<Received, object> =>
    serve((received, call) => method(received.decode(), call));
  const Submit = serve(({ body }, call) => submit(body, call));

  const Watch: handleServerStreamingCall<Received, object> = async (stream) => {
    try {
      const call = await begin(stream);
      for await (const message of watch(stream.request.decode(), call)) {
        if (!stream.write(message)) await once(stream, 'drain', { signal: call.signal });
      }
      stream.end();
    } catch (error) {
      if (!stream.cancelled) stream.emit('error', refusalStatus(gateway.explain(error)));
    }
  };

  server.addService(definitionOf(SERVICES[0]), { ...mapValues(TASKS, unary), Submit, Watch });
  server.addService(definitionOf(SERVICES[1]), mapValues(OPERATIONS, unary));
  new ReflectionService(reflectedSchema()).addToServer(server);
  return { server, stopChecks: reportHealth(gateway, server, SERVICES) };
}

function definitionOf(service: string): ServiceDefinition {
  return mapValues(SCHEMA[service] as ServiceDefinition, (method) => ({
    ...method,
    requestDeserialize: (body: Buffer): Received => ({ body, decode: () => decodeRequest(method, body) }),
  }));
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}
