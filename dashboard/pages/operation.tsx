import type { ComponentChildren, VNode } from 'preact';
import type { Stats, TaskStats } from '../../src/protocol/stats.js';
import { type Attempt, BATCH_TASK, hasEnded, type Operation } from '../../src/protocol/wire.js';
import { actOn, VERBS, type Verb } from '../data/actions.js';
import { usePoll } from '../data/poll.js';
import { goTo, linkTo } from '../data/route.js';
import { codeOf, server } from '../data/server.js';
import { Button } from '../parts/button.js';
import { CopyButton } from '../parts/json-view.js';
import { Logs } from '../parts/logs.js';
import { verbsFor } from '../parts/operation-table.js';
import { EmptyPanel, Heading, Loaded, Panel } from '../parts/panel.js';
import { BatchInputs, Input, Result } from '../parts/payloads.js';
import { Stack, Timeline } from '../parts/timeline.js';
import { ProgressBar, StatusBadge, TaskLink, When } from '../parts/values.js';
import { clip, dateAndTime, fullNumber, shortId } from '../text/format.js';
import { WAITS_FOR } from '../text/waits.js';

export function OperationPage({ id, stats }: { id: string; stats: Stats }): VNode {
  const polled = usePoll(id, () => Promise.all([server().get(id), server().attempts(id)]), {
    pauseMs: (read) => (read && !hasEnded(read[0].status) ? 1000 : 10_000),
  });
  if (codeOf(polled.error) === 'unknown_operation') {
    return (
      <EmptyPanel icon="search" title="There is no such operation">
        Nothing has the id <code>{clip(id, 80)}</code>. It may have been deleted, or be past its keeping.
      </EmptyPanel>
    );
  }
  return (
    <Loaded from={polled}>
      {([operation, attempts]) => (
        <Found
          operation={operation}
          attempts={attempts}
          task={stats.tasks.find(({ task }) => task === operation.task)}
        />
      )}
    </Loaded>
  );
}

function Found({ operation, attempts, task }: { operation: Operation; attempts: Attempt[]; task?: TaskStats }): VNode {
  const { id, status, progress, waitsFor, error } = operation;
  const act = async (verb: Verb): Promise<void> => {
    if ((await actOn(verb, [operation])) && verb === 'delete') goTo('operations', { task: operation.task });
  };
  const actions = (
    <>
      {task?.submittable && (
        <a class="button" href={linkTo('submit', { task: task.task, like: id })}>
          Submit a copy
        </a>
      )}
      {verbsFor(operation).map((verb) => (
        <Button key={verb} icon={verb} look={verb === 'retry' ? 'primary' : 'danger'} onPress={() => act(verb)}>
          {VERBS[verb].label}
        </Button>
      ))}
    </>
  );
  return (
    <>
      <Heading title={operation.task} note={<StatusBadge status={status} />} actions={actions}>
        <p class="identity">
          <code>{id}</code> <CopyButton what="id" text={() => id} />
        </p>
      </Heading>
      <div class="columns">
        <div>
          {status === 'queued' && (
            <EmptyPanel icon="queued" title="Waiting to start">
              {whyQueued(operation, task)}
            </EmptyPanel>
          )}
          {status === 'running' && waitsFor && (
            <EmptyPanel icon="queued" title="Waiting">
              It waits for {WAITS_FOR[waitsFor]}, and holds no worker.
            </EmptyPanel>
          )}
          {status === 'running' && progress && (
            <Panel title="Progress" note={clip(progress.message ?? '')}>
              <p class="padded">
                <ProgressBar progress={progress} />
              </p>
            </Panel>
          )}
          {status === 'failed' && error && (
            <Panel title="Error" actions={<CopyButton what="error" text={() => error.detail ?? error.message} />}>
              <p class="padded">
                <code class="bad">{clip(error.code, 80)}</code> {clip(error.message, 2000)}
              </p>
              {error.detail && <Stack text={error.detail} />}
            </Panel>
          )}
          {status === 'succeeded' && <Result id={id} />}
          {/* A submit that reopens it replaces its input. */}
          {operation.task === BATCH_TASK ? (
            <BatchInputs id={id} />
          ) : (
            <Input key={`${operation.attempt} ${status}`} id={id} />
          )}
          <Logs key={id} id={id} />
        </div>
        <div>
          <Panel title="Timeline">
            <Timeline operation={operation} attempts={attempts} />
          </Panel>
          <Facts operation={operation} />
        </div>
      </div>
    </>
  );
}

function whyQueued({ waitsFor, ahead }: Operation, task?: TaskStats): string {
  if (task?.paused) return 'Its task is paused.';
  if (waitsFor) return `It waits for ${WAITS_FOR[waitsFor]}.`;
  if (task?.workers === 0) return 'No live worker takes its task.';
  if (!ahead) return 'It is next in line.';
  return `${ahead >= 1000 ? 'At least' : 'About'} ${fullNumber(ahead)} go before it.`;
}

function Facts({ operation }: { operation: Operation }): VNode {
  const { task, tenant, parent, tags, position, createdAt, wakesAt, eta, keptUntil } = operation;
  const facts: Record<string, ComponentChildren> = {
    Task: <TaskLink task={task} />,
    Tenant: tenant,
    Parent: parent && (
      <a href={linkTo(`operations/${parent}`)} title={parent}>
        …{shortId(parent)}
      </a>
    ),
    Tags: tags && (
      <span class="tags">
        {tags.map((tag) => (
          <code key={tag}>{tag}</code>
        ))}
      </span>
    ),
    'Place in its stream': position,
    Created: dateAndTime(createdAt),
    'Waits until': wakesAt && dateAndTime(wakesAt),
    'Should end': eta && <When at={eta} />,
    'Kept until': keptUntil && dateAndTime(keptUntil),
  };
  return (
    <Panel title="Details">
      <dl class="facts padded">
        {Object.entries(facts)
          .filter(([, value]) => value !== undefined)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </Panel>
  );
}
