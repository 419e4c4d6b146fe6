import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findFromCondaForge } from './program.js';

export const findGrpcurl = () => findFromCondaForge('grpcurl', 'grpcurl', 'grpcurl', 'grpcurl');

/** Runs grpcurl, and resolves to `{ stdout, stderr }` even if it fails. */
export const grpcurl = (...args: string[]) => promisify(execFile)(findGrpcurl(), args).catch((error) => error);

export const grpcAddressOf = async (server) => (await server.printed(/gRPC on ([\d.:]+)/))[1];

/** Calls a method by reflection. Returns the last message's fields, all the `messages`, and any error as `refusal`. */
export async function callGrpc(address: string, method: string, request: object, ...flags: string[]) {
  const service =
    method.endsWith('Operation') || method.endsWith('Operations')
      ? 'google.longrunning.Operations'
      : 'raincheck.v1.Tasks';
  const { stdout, stderr } = await grpcurl(
    '-plaintext',
    ...flags,
    '-d',
    JSON.stringify(request),
    address,
    `${service}/${method}`,
  );
  const messages = JSON.parse(`[${stdout.replaceAll('\n}\n{', '},{')}]`);
  return { ...messages.at(-1), messages, refusal: stderr };
}
