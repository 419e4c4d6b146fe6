import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findFromCondaForge } from './program.js';

export const findGrpcurl = () => findFromCondaForge('grpcurl', 'grpcurl', 'grpcurl', 'grpcurl');

/** Resolves to `{ stdout, stderr }`, however it ended. */
export const grpcurl = (...args: string[]) => promisify(execFile)(findGrpcurl(), args).catch((error) => error);

export const grpcAddressOf = async (server) => (await server.printed(/gRPC on ([\d.:]+)/))[1];

/** Calls a method by reflection, and returns its messages, or the text of its refusal. */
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
