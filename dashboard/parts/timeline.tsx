import type { ComponentChildren, VNode } from 'preact';
import type { Attempt, Operation, OperationError } from '../../src/protocol/wire.js';
import { now } from '../data/server.js';
import { clip, clockTime, counted, dateAndTime } from '../text/format.js';
import { Icon, type IconName } from './icon.js';
import { between, TONES } from './values.js';

const MOST_SHOWN = 50;

export function Timeline({ operation, attempts }: { operation: Operation; attempts: Attempt[] }): VNode {
  const { createdAt, finishedAt, status } = operation;
  const start = Date.parse(createdAt);
  const totalMs = Math.max(1, (finishedAt ? Date.parse(finishedAt) : now()) - start);
  const percentAt = (time?: string): number => (((time ? Date.parse(time) : start + totalMs) - start) / totalMs) * 100;
  const hidden = Math.max(0, attempts.length - MOST_SHOWN);
  return (
    <ol class="timeline">
      <Step icon="plus" tone="plain" title="Accepted" at={createdAt}>
        {hidden > 0 && <p>{counted(hidden, 'earlier attempt')} not shown.</p>}
      </Step>
      {attempts.slice(hidden).map((attempt, index) => {
        const { worker, startedAt, finishedAt: endedAt, error } = attempt;
        const isLast = hidden + index === attempts.length - 1;
        const [icon, tone] = lookOf(attempt, isLast && status === 'succeeded');
        const left = Math.min(99, percentAt(startedAt));
        return (
          <Step key={attempt.attempt} icon={icon} tone={tone} title={`Attempt ${attempt.attempt}`} at={startedAt}>
            <p>
              Waited {between(attempts[hidden + index - 1]?.finishedAt ?? createdAt, startedAt)},{' '}
              {endedAt ? 'ran' : 'has run'} for {between(startedAt, endedAt)} {worker && `on ${worker}`}
            </p>
            <svg class={`duration-bar ${tone}`} aria-hidden="true">
              <rect x={`${left}%`} width={`${Math.max(1, percentAt(endedAt) - left)}%`} height="100%" rx="3" />
            </svg>
            {error && <Thrown error={error} open={isLast && status === 'queued'} />}
          </Step>
        );
      })}
      {finishedAt && (
        <Step icon={status} tone={TONES[status]} title={status} at={finishedAt}>
          <p>{between(createdAt, finishedAt)} after it was accepted</p>
        </Step>
      )}
    </ol>
  );
}

function lookOf({ finishedAt, error }: Attempt, succeeded: boolean): [IconName, string] {
  if (!finishedAt) return ['running', 'busy'];
  if (succeeded) return ['succeeded', 'good'];
  // It ended in a wait, or was handed back at a shutdown.
  if (!error) return ['queued', 'plain'];
  return error.code !== 'canceled' ? ['failed', 'bad'] : ['canceled', 'plain'];
}

function Step(props: { icon: IconName; tone: string; title: string; at: string; children: ComponentChildren }): VNode {
  return (
    <li>
      <span class={`icon-circle ${props.tone}`}>
        <Icon name={props.icon} />
      </span>
      <div>
        <header>
          <strong>{props.title}</strong>
          <time dateTime={props.at} title={dateAndTime(props.at)}>
            {clockTime(Date.parse(props.at))}
          </time>
        </header>
        {props.children}
      </div>
    </li>
  );
}

function Thrown({ error: { code, message, detail }, open }: { error: OperationError; open: boolean }): VNode {
  const text = detail ?? message;
  return (
    <details open={open}>
      <summary>
        <code class="bad">{clip(code, 80)}</code> {clip(text).split('\n')[0]}
      </summary>
      <Stack text={text} />
    </details>
  );
}

/** Frames of Node and of libraries are faint, so that the handler's own stand out. */
export function Stack({ text }: { text: string }): VNode {
  const lines = clip(text, 20_000).split('\n');
  return (
    <pre class="stack">
      {lines.map((line, at) => (
        <span key={at} class={/^\s+at .*(node:|node_modules)/.test(line) ? 'faint' : undefined}>{`${line}\n`}</span>
      ))}
    </pre>
  );
}
