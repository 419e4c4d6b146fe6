/** What the two ends of a connection have in common. */
import { BROKER_TIMEOUT_MS } from '../broker.js';
import { MAX_FRAME_BYTES } from './frames.js';

export const HEARTBEAT_MS = 500;
/** Silence is counted in our own heartbeats, so that a pause of this process is not blamed on the other end. */
export const TIMEOUT_TICKS = BROKER_TIMEOUT_MS / HEARTBEAT_MS;

/** With no send timeout, a send completes when the call returns. The library forbids overlapping sends. */
export const SOCKET_OPTIONS = { sendTimeout: 0, linger: 0, maxMessageSize: MAX_FRAME_BYTES, receiveHighWaterMark: 64 };
