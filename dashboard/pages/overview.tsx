import type { VNode } from 'preact';
import type { History, Stats, TaskStats, TroubleStats } from '../../src/protocol/stats.js';
import type { Polled } from '../data/poll.js';
import { linkTo, type Query } from '../data/route.js';
import { downsample, lastMinute, seriesOf, spikesOf } from '../data/series.js';
import { Activity, Totals, useHistory } from '../parts/activity.js';
import { Sparkline } from '../parts/chart.js';
import { blockedStreams, deadLetterGroups, delayedTasks, heldSenders, PauseButton } from '../parts/findings.js';
import { Empty, Heading, Loaded, Panel } from '../parts/panel.js';
import { Count, DelayBadge } from '../parts/values.js';
import { duration, shortNumber } from '../text/format.js';

const SPARK_POINTS = 30;

interface Props {
  query: Query;
  stats: Stats;
  trouble: Polled<TroubleStats>;
}

export function OverviewPage({ query, stats: { tasks }, trouble }: Props): VNode {
  const history = useHistory(query);
  return (
    <>
      <Heading title="Overview" />
      <Totals tasks={tasks} history={history} />
      <div class="columns beside-charts">
        <div>
          <Loaded from={trouble}>{(read) => <Attention tasks={tasks} trouble={read} />}</Loaded>
          <Panel title="Tasks" note={tasks.length}>
            <table class="tasks">
              <thead>
                <tr>
                  <th>Task</th>
                  <th class="number">Queued</th>
                  <th class="number hide-sm">Longest wait</th>
                  <th class="number">Running</th>
                  <th class="number hide-sm">Waiting</th>
                  <th class="number">Dead</th>
                  <th class="number hide-md">Workers</th>
                  <th class="number hide-md">Done / min</th>
                  <th class="trend hide-sm">Outcomes</th>
                  <th class="hide-sm" aria-label="Actions" />
                </tr>
              </thead>
              <tbody>
                {tasks.map((task) => (
                  <TaskRow key={task.task} stats={task} history={history.value} />
                ))}
              </tbody>
            </table>
          </Panel>
        </div>
        <div>
          <Activity history={history} query={query} />
        </div>
      </div>
    </>
  );
}

/** Shows the worst few problems of each kind, so that many of one kind do not hide the others. */
function Attention({ tasks, trouble }: { tasks: TaskStats[]; trouble: TroubleStats }): VNode {
  const kinds: [VNode[], number][] = [
    [delayedTasks(tasks), 3],
    [deadLetterGroups(trouble.deadLetters), 2],
    [blockedStreams(trouble.blockedStreams), 1],
    [heldSenders(trouble.heldSenders), 1],
  ];
  const shown = kinds.flatMap(([findings, most]) => findings.slice(0, most));
  const count = kinds.flatMap(([findings]) => findings).length;
  if (count === 0) {
    return (
      <div class="panel all-clear">
        <Empty icon="succeeded" title="Nothing needs attention">
          There are no dead letters, blocked streams or held senders, and no queue is held up.
        </Empty>
      </div>
    );
  }
  const more = count > shown.length && <a href={linkTo('trouble')}>See {count - shown.length} more</a>;
  return (
    <Panel title="Needs attention" note={count} actions={more}>
      <ul>{shown}</ul>
    </Panel>
  );
}

function TaskRow({ stats, history }: { stats: TaskStats; history?: History }): VNode {
  const { task, queued, running, waiting, failed, oldestWaitMs, workers } = stats;
  const series = history && seriesOf(history, task);
  const rate = series ? lastMinute(series.succeeded, history.stepMs) : 0;
  const listOf = (status: string): string => linkTo('operations', { task, status });
  const lines = series && [
    { name: 'succeeded', tone: 'good', points: downsample(series.succeeded, SPARK_POINTS) },
    { name: 'failed', tone: 'bad', points: spikesOf(downsample(series.failed, SPARK_POINTS)) },
  ];
  return (
    <tr>
      <th scope="row">
        <a class="row-link" href={linkTo(`tasks/${task}`)}>
          {task}
        </a>{' '}
        <DelayBadge task={stats} />
      </th>
      <td class="number">
        <Count of={queued} href={listOf('queued')} />
      </td>
      <td class="number hide-sm">{oldestWaitMs ? duration(oldestWaitMs) : <span class="faint">–</span>}</td>
      <td class="number">
        <Count of={running} href={listOf('running')} />
      </td>
      <td class="number hide-sm">
        <Count of={waiting} href={listOf('running')} />
      </td>
      <td class="number">
        <Count of={failed} href={listOf('failed')} tone="bad" />
      </td>
      <td class="number hide-md">
        <Count of={workers} href={linkTo('workers')} />
      </td>
      <td class={`number hide-md ${rate === 0 ? 'faint' : ''}`}>{shortNumber(rate)}</td>
      <td class="trend hide-sm">{lines && <Sparkline lines={lines} />}</td>
      <td class="number hide-sm">
        <PauseButton task={stats} />
      </td>
    </tr>
  );
}
