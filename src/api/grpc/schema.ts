/** Loads the `.proto` files that ship with the package. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromJSON, loadSync, type MessageTypeDefinition, type PackageDefinition } from '@grpc/proto-loader';

const FOLDER = fileURLToPath(new URL('../../../proto', import.meta.url));
const FILES = ['raincheck/v1/tasks.proto', 'google/rpc/error_details.proto', 'health/v1/health.proto'];

export const SCHEMA: PackageDefinition = loadSync(FILES, {
  includeDirs: [FOLDER],
  keepCase: true,
  longs: Number,
});

/**
 * The descriptors that reflection serves. They come from protoc, because the loader's own lack imports and misname
 * maps, so other languages reject them. After changing a `.proto` file, run `npm run descriptors`.
 */
export function reflectedSchema(): PackageDefinition {
  const { Files } = fromJSON({ nested: { Files: { fields: { file: { rule: 'repeated', type: 'bytes', id: 1 } } } } });
  const set = Files as MessageTypeDefinition<object, { file: Buffer[] }>;
  const { file } = set.deserialize(readFileSync(join(FOLDER, 'descriptors.binpb')));
  return { files: { ...set, fileDescriptorProtos: file } };
}

export function encode(type: string, message: object): Buffer {
  return (SCHEMA[type] as MessageTypeDefinition<object, object>).serialize(message);
}

/** Wraps a message in a `google.protobuf.Any`. */
export function pack(type: string, message: object): object {
  return { type_url: `type.googleapis.com/${type}`, value: encode(type, message) };
}
