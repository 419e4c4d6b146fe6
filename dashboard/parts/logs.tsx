import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { LogLine } from '../../src/protocol/wire.js';
import { usePoll } from '../data/poll.js';
import { server } from '../data/server.js';
import { dateAndTime } from '../text/format.js';
import { Loaded, Panel } from './panel.js';

const MOST_LINES = 1000;

/** An operation's stored log lines, if it has any. Give it the id as its `key`, since it keeps what it has read. */
export function Logs({ id }: { id: string }): VNode | null {
  const known = useRef({ lines: [] as LogLine[], next: 0, done: false });
  const readMore = async (): Promise<typeof known.current> => {
    const { lines, next: after } = known.current;
    const { logs, next, done } = await server().logs(id, { after });
    known.current = { lines: [...lines, ...logs].slice(-MOST_LINES), next, done };
    return known.current;
  };
  const polled = usePoll(id, readMore, { pauseMs: (read) => (read?.done ? 10_000 : 1000) });
  if (!polled.error && !polled.value?.lines.length) return null;
  return (
    <Panel title="Logs">
      <Loaded from={polled}>{({ lines }) => <pre class="stack">{lines.map(lineView)}</pre>}</Loaded>
    </Panel>
  );
}

function lineView({ time, level, attempt, message, fields }: LogLine): VNode {
  return (
    <div>
      <span class="faint">{`${dateAndTime(time)} · attempt ${attempt} · `}</span>
      <span class={level === 'error' ? 'bad' : 'faint'}>{level}</span> <bdi>{message}</bdi>
      {Object.keys(fields).length > 0 && <span class="faint"> {JSON.stringify(fields)}</span>}
    </div>
  );
}
