/**
 * Up to 2025-11-25 a client begins with `initialize`, and tasks are in the core. From 2026-07-28 every request carries
 * its version and its client's capabilities, and tasks are an extension. MCP calls the two eras legacy and modern.
 */

import { isPlainObject } from '../../protocol/plain.js';
import { quote } from '../../protocol/suggest.js';
import { INVALID_PARAMS } from '../rpc/fault.js';
import { ProtocolFault, UNSUPPORTED_VERSION } from './faults.js';

export const MODERN_VERSION = '2026-07-28';
/** Newest first. A client of 2025-06-18 ignores what it is told about tasks. */
export const LEGACY_VERSIONS: string[] = ['2025-11-25', '2025-06-18'];
export const VERSIONS: string[] = [MODERN_VERSION, ...LEGACY_VERSIONS];

export const VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
export const CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

export type Era = 'legacy' | 'modern';
export type Meta = Record<string, unknown>;

/** `header` is `MCP-Protocol-Version`. Throws for a version that is not served. */
export function eraOf(method: string, meta: Meta, header: string | undefined): Era {
  if (method === 'initialize' && meta[VERSION_KEY] === undefined) return 'legacy';
  const requested = meta[VERSION_KEY] ?? header ?? (method === 'server/discover' ? MODERN_VERSION : undefined);
  if (requested === undefined || LEGACY_VERSIONS.includes(requested as string)) return 'legacy';
  if (typeof requested === 'string' && requested !== MODERN_VERSION) {
    const message = `MCP ${quote(requested)} is not served. Use one of ${VERSIONS.join(', ')}.`;
    throw new ProtocolFault(UNSUPPORTED_VERSION, message, { supported: VERSIONS, requested });
  }
  if (meta[VERSION_KEY] === MODERN_VERSION && isPlainObject(meta[CAPABILITIES_KEY])) return 'modern';
  const fix = `Put "${VERSION_KEY}" and "${CAPABILITIES_KEY}" in params._meta.`;
  throw new ProtocolFault(INVALID_PARAMS, `In MCP ${MODERN_VERSION}, each request describes its client. ${fix}`);
}

export function declaresTasks(meta: Meta): boolean {
  return isPlainObject((meta[CAPABILITIES_KEY] as { extensions?: Meta }).extensions?.[TASKS_EXTENSION]);
}

/** `capabilities` are a client's. One that names no mode of elicitation means forms. */
export function showsForms({ elicitation }: Meta): boolean {
  return isPlainObject(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}
