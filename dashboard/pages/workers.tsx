import type { VNode } from 'preact';
import type { Stats, WorkerStats } from '../../src/protocol/stats.js';
import { Empty, Heading, Panel } from '../parts/panel.js';
import { between, ProgressBar, TaskLink, When } from '../parts/values.js';

export function WorkersPage({ stats: { workers, schedules } }: { stats: Stats }): VNode {
  return (
    <>
      <Heading title="Workers" />
      <Panel title="Live workers" note={workers.length}>
        {workers.length > 0 ? (
          <Workers workers={workers} />
        ) : (
          <Empty icon="workers" title="No worker is alive">
            Nothing runs until one is. Start <code>raincheck work TASKS_FILE</code> on the same store, or with{' '}
            <code>--url</code>.
          </Empty>
        )}
      </Panel>
      <Panel title="Schedules" note={schedules.length}>
        {schedules.length > 0 ? (
          <Schedules schedules={schedules} />
        ) : (
          <Empty icon="queued" title="No task is scheduled">
            Give one <code>{"schedule: { cron: '0 6 * * *' }"}</code> to have it run by the clock.
          </Empty>
        )}
      </Panel>
    </>
  );
}

function Workers({ workers }: { workers: WorkerStats[] }): VNode {
  return (
    <table>
      <thead>
        <tr>
          <th>Worker</th>
          <th>Busy</th>
          <th class="hide-sm">Takes</th>
          <th class="number hide-sm">Up for</th>
          <th class="number">Last seen</th>
        </tr>
      </thead>
      <tbody>
        {workers.map(({ name, tasks, running, capacity, startedAt, seenAt, remote }) => (
          <tr key={name}>
            <th scope="row">
              {name} {remote && <span class="faint">remote</span>}
            </th>
            <td>
              <ProgressBar progress={{ done: running, total: capacity }} />
            </td>
            <td class="hide-sm">
              <div class="chips">
                {tasks.map((task) => (
                  <TaskLink key={task} task={task} />
                ))}
              </div>
            </td>
            <td class="number hide-sm">{between(startedAt)}</td>
            <td class="number">
              <When at={seenAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Schedules({ schedules }: Pick<Stats, 'schedules'>): VNode {
  return (
    <table>
      <thead>
        <tr>
          <th>Task</th>
          <th>Cron</th>
          <th class="number">Next</th>
        </tr>
      </thead>
      <tbody>
        {schedules.map(({ task, cron, timezone, next }) => (
          <tr key={task}>
            <th scope="row">
              <TaskLink task={task} />
            </th>
            <td>
              <code>{cron}</code> <span class="faint">{timezone}</span>
            </td>
            <td class="number">{next ? <When at={next} /> : 'never'}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
