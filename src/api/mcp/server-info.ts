/** What the server says of itself, in each era. */
import { createRequire } from 'node:module';
import { type Call, stringParam } from './call.js';
import { LEGACY_VERSIONS, TASKS_EXTENSION, VERSIONS } from './revisions.js';
import { WAIT_TOOL } from './tool-names.js';

const CAPABILITIES = { tools: {}, resources: {} };
const INSTRUCTIONS =
  'These tools start work that may be slow, and that goes on even if you stop waiting. ' +
  `If one answers that its operation is pending, call ${WAIT_TOOL} with the id. Calling the tool again would do the work twice.`;

let version: string | undefined;

export function serverInfo(): object {
  version ??= createRequire(import.meta.url)('raincheck/package.json').version;
  return { name: 'raincheck', title: 'Raincheck', version };
}

export function initialize(call: Call): object {
  const requested = stringParam(call, 'protocolVersion');
  return {
    protocolVersion: LEGACY_VERSIONS.includes(requested) ? requested : LEGACY_VERSIONS[0],
    capabilities: { ...CAPABILITIES, tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } },
    serverInfo: serverInfo(),
    instructions: INSTRUCTIONS,
  };
}

export function discover(): object {
  const capabilities = { ...CAPABILITIES, extensions: { [TASKS_EXTENSION]: {} } };
  return { supportedVersions: VERSIONS, capabilities, instructions: INSTRUCTIONS };
}
