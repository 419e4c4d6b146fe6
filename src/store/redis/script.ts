import { hash } from 'node:crypto';
import { CALL } from './lua/call.js';
import { COLLECTIONS } from './lua/collections.js';
import { COMMIT } from './lua/commit.js';
import { DEBTS } from './lua/debts.js';
import { ENDINGS } from './lua/endings.js';
import { LAYOUT } from './lua/layout.js';
import { QUEUE } from './lua/queue.js';
import { RECORD } from './lua/record.js';
import { VIEWS } from './lua/views.js';

export interface Script {
  source: string;
  sha: string;
  /** Replicas must acknowledge it. */
  durable: boolean;
}

function compose(flags: string, parts: string[], durable: boolean): Script {
  const source = [`#!lua${flags && ` flags=${flags}`}`, CALL, COLLECTIONS, RECORD, LAYOUT, VIEWS, ...parts].join('\n');
  return { source, sha: hash('sha1', source), durable };
}

export function readingScript(...parts: string[]): Script {
  return compose('no-writes', parts, false);
}

/** It writes only what may be lost, and runs even at `maxmemory`. */
export function fleetingScript(...parts: string[]): Script {
  return compose('allow-oom', parts, false);
}

/** It runs even at `maxmemory`. */
export function writingScript(...parts: string[]): Script {
  return compose('allow-oom', [COMMIT, QUEUE, DEBTS, ENDINGS, ...parts], true);
}

/** At `maxmemory` the server refuses it whole, before it begins. */
export function growingScript(...parts: string[]): Script {
  return compose('', [COMMIT, QUEUE, DEBTS, ENDINGS, ...parts], true);
}
