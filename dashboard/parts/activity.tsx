/** The figures and charts of one task, or of all. */
import type { VNode } from 'preact';
import type { History, Series, TaskStats } from '../../src/protocol/stats.js';
import { type Polled, usePoll } from '../data/poll.js';
import { linkTo, type Query } from '../data/route.js';
import { lastMinute, perMinute, seriesOf, sum } from '../data/series.js';
import { readHistory } from '../data/server.js';
import { duration, fullNumber, shortNumber } from '../text/format.js';
import { Chart } from './chart.js';
import { Empty, Loaded, Panel } from './panel.js';

const RANGES = [5, 15, 60];

const minutesOf = (query: Query): number => RANGES.find((range) => `${range}` === query.minutes) ?? 15;

export function useHistory(query: Query): Polled<History> {
  const minutes = minutesOf(query);
  return usePoll(`${minutes}`, () => readHistory(minutes), { pauseMs: 10_000 });
}

interface Scope {
  /** Unset for all tasks. */
  task?: string;
  history: Polled<History>;
}

export function Totals({ task, tasks, history: { value: history } }: Scope & { tasks: TaskStats[] }): VNode {
  const total = (field: 'queued' | 'running' | 'waiting' | 'failed'): number => sum(tasks.map((each) => each[field]));
  const longestMs = Math.max(0, ...tasks.map(({ oldestWaitMs = 0 }) => oldestWaitMs));
  const succeeded = history && lastMinute(seriesOf(history, task)?.succeeded ?? [], history.stepMs);
  const failed = total('failed');
  const tiles = [
    { title: 'Queued', value: fullNumber(total('queued')), status: 'queued' },
    { title: 'Longest wait', value: longestMs > 0 ? duration(longestMs) : '–', status: 'queued' },
    { title: 'Running', value: fullNumber(total('running')), status: 'running' },
    { title: 'Waiting', value: fullNumber(total('waiting')), status: 'running' },
    { title: 'Succeeded / min', value: succeeded === undefined ? '–' : shortNumber(succeeded), status: 'succeeded' },
    { title: 'Dead letters', value: fullNumber(failed), status: 'failed', tone: failed > 0 ? 'bad' : undefined },
  ];
  return (
    <div class="totals">
      {tiles.map(({ title, value, status, tone }) => (
        <a key={title} href={linkTo('operations', { task, status })}>
          <span>{title}</span> <b class={tone}>{value}</b>
        </a>
      ))}
    </div>
  );
}

export function Activity({ task, history, query }: Scope & { query: Query }): VNode {
  const minutes = minutesOf(query);
  const ranges = RANGES.map((range) => (
    <a key={range} href={linkTo(task ? `tasks/${task}` : '', { minutes: `${range}` })} aria-current={range === minutes}>
      {range}m
    </a>
  ));
  return (
    <Panel title="Activity" actions={<div class="tabs">{ranges}</div>}>
      <Loaded from={history}>
        {(read) => {
          const series = seriesOf(read, task);
          if (series) return <Charts series={series} from={Date.parse(read.from)} stepMs={read.stepMs} />;
          return (
            <Empty icon="overview" title={`Nothing in the last ${minutes} minutes`}>
              Depth, throughput, failures, waiting time and run time are charted here as work comes in.
            </Empty>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function Charts({ series, ...axis }: { series: Series; from: number; stepMs: number }): VNode {
  const counts = { ...axis, format: shortNumber };
  const times = { ...axis, format: duration };
  const rate = (name: 'succeeded' | 'failed' | 'retried', tone: string) => ({
    name,
    tone,
    points: perMinute(series[name], axis.stepMs),
  });
  return (
    <div class="charts">
      <Chart {...counts} title="Depth" lines={[{ name: 'queued', tone: 'busy', points: series.queued }]} />
      <Chart {...counts} title="Throughput / min" lines={[rate('succeeded', 'good')]} />
      <Chart {...counts} title="Failures / min" lines={[rate('failed', 'bad'), rate('retried', 'warn')]} />
      <Chart {...times} title="Waiting time" lines={[{ name: 'mean', tone: 'timing', points: series.waitMs }]} />
      <Chart {...times} title="Run time" lines={[{ name: 'mean', tone: 'timing', points: series.runMs }]} />
    </div>
  );
}
