/** Readers of output that keep hanging up, and resume through either gateway. */
import { setTimeout as sleep } from 'node:timers/promises';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { hasEnded, type OutputPage } from '../../../src/protocol/wire.js';
import { now } from '../history.js';
import type { Random } from '../random.js';
import type { Calls } from './calls.js';

const PATIENCE_MS = 20_000;
const LAST_MS = 20_000;

interface Reader {
  values: string[];
  /** Where the next read resumes. */
  after?: string;
  done?: boolean;
}

/** A reader who has not finished after `PATIENCE_MS` goes on once all work has ended, and then has `LAST_MS`. */
export async function readOutput(calls: Calls, id: string, random: Random): Promise<void> {
  const readOnce = random.chance(0.5) ? poll : listen;
  const reader: Reader = { values: [] };
  async function readFor(ms: number, isLast: boolean): Promise<void> {
    for (const giveUpAt = now() + ms; !reader.done && now() < giveUpAt; ) {
      await readOnce(calls, id, reader, random);
      await sleep(random.between(0, 100));
    }
    if (reader.done || isLast) calls.record({ type: 'read', id, values: reader.values, done: reader.done === true });
    else calls.progress.afterDrain.push(() => readFor(LAST_MS, true));
  }
  await readFor(PATIENCE_MS, false);
}

async function poll(calls: Calls, id: string, reader: Reader): Promise<void> {
  const path = `/v1/operations/${id}/output?after=${reader.after ?? 0}`;
  const { status, text } = await calls.send({ path, headers: { prefer: 'wait=2' } });
  if (status !== 200) return;
  const { reset, output, next, done }: OutputPage<string> = JSON.parse(text);
  reader.values = [...reader.values.slice(0, reset?.keep), ...output.map(({ value }) => value)];
  Object.assign(reader, { after: String(next), done });
}

async function listen(calls: Calls, id: string, reader: Reader, random: Random): Promise<void> {
  const url = `${calls.gateways.anyUrl(random)}/v1/operations/${id}/events`;
  const headers = { authorization: calls.authorization, ...(reader.after && { 'last-event-id': reader.after }) };
  try {
    const { status, body } = await fetch(url, { headers, signal: AbortSignal.timeout(random.between(100, 2000)) });
    if (status !== 200 || !body) return void (await body?.cancel());
    for await (const each of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
      const data = JSON.parse(each.data);
      if (each.event === 'output') reader.values.push(data);
      if (each.event === 'reset') reader.values = reader.values.slice(0, data.keep);
      reader.after = each.id ?? reader.after;
      reader.done = each.event === 'status' && hasEnded(data.status);
      if (reader.done || random.chance(0.1)) return;
    }
  } catch {
    // The connection was cut, by a fault or by the reader's own timeout.
  }
}
