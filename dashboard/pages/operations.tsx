import type { VNode } from 'preact';
import type { Stats } from '../../src/protocol/stats.js';
import { STATUSES } from '../../src/protocol/wire.js';
import { goTo, linkTo, type Query } from '../data/route.js';
import { sum } from '../data/series.js';
import { Icon } from '../parts/icon.js';
import { OperationList } from '../parts/operation-list.js';
import { Heading } from '../parts/panel.js';
import { clip, shortNumber } from '../text/format.js';

export function OperationsPage({ query, stats }: { query: Query; stats: Stats }): VNode {
  const { task, status, code, cursor } = query;
  const filter = { task, status, code, cursor };
  const chosen = stats.tasks.filter((each) => !task || each.task === task);
  const countOf = (status?: string): number => {
    // A waiting operation has the status `running`, and is listed under it.
    if (status === 'running') return sum(chosen.map(({ running, waiting }) => running + waiting));
    return status === 'queued' || status === 'failed' ? sum(chosen.map((each) => each[status])) : 0;
  };
  return (
    <>
      <Heading title="Operations" />
      <div class="filters">
        <nav class="tabs" aria-label="Status">
          {[undefined, ...STATUSES].map((each) => (
            <a key={each} href={linkTo('operations', { task, status: each })} aria-current={each === status}>
              {each ?? 'all'} {countOf(each) > 0 && <small>{shortNumber(countOf(each))}</small>}
            </a>
          ))}
        </nav>
        <select
          aria-label="Task"
          value={task ?? ''}
          onChange={({ currentTarget }) => goTo('operations', { task: currentTarget.value, status, code })}
        >
          <option value="">All tasks</option>
          {stats.tasks.map((each) => (
            <option key={each.task}>{each.task}</option>
          ))}
        </select>
        {code && (
          <a class="button" href={linkTo('operations', { task, status })} title="Show every code">
            <code>{clip(code, 40)}</code> <Icon name="cancel" />
          </a>
        )}
      </div>
      <OperationList key={JSON.stringify(filter)} title="Newest first" filter={filter} />
    </>
  );
}
