import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { onTestFinished } from 'vitest';
import { ROOT } from '../rig/process.js';

/** A client of `raincheck.v1.Tasks`, until the test ends. */
export function tasksClient(address: string) {
  const schema = loadSync('raincheck/v1/tasks.proto', { includeDirs: [`${ROOT}/proto`] });
  const client = new (loadPackageDefinition(schema).raincheck.v1.Tasks)(address, credentials.createInsecure());
  onTestFinished(() => client.close());
  return { client, schema };
}
