import type { Answer } from './connection.js';

export interface ServerEvent {
  event?: string;
  id?: string;
  /** JSON text. Raincheck sends it on one line. */
  data?: string;
}

/** Yields together the events that arrived together. A broken connection ends it, and its unfinished event is dropped. */
export async function* serverEvents(stream: Answer['stream']): AsyncGenerator<ServerEvent[]> {
  const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
  let event: ServerEvent = {};
  try {
    for (let rest = ''; ; ) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk || chunk.done) return;
      const lines = chunk.value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      const events: ServerEvent[] = [];
      for (const line of lines) {
        const [prefix, field] = /^(event|id|data):/.exec(line) ?? [];
        if (prefix) event[field as keyof ServerEvent] = line.slice(prefix.length).trim();
        if (line.trim()) continue;
        if (event.data) events.push(event);
        event = {};
      }
      yield events;
    }
  } finally {
    reader?.cancel().catch(() => undefined);
  }
}
