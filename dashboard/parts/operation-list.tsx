import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { actOn, VERBS, type Verb } from '../data/actions.js';
import { usePoll } from '../data/poll.js';
import { linkTo } from '../data/route.js';
import { server } from '../data/server.js';
import { Button } from './button.js';
import { OperationTable, verbsFor } from './operation-table.js';
import { Empty, Loaded, Panel } from './panel.js';

interface Props {
  title: string;
  filter: { task?: string; status?: string; code?: string; cursor?: string; limit?: number };
}

/** Polling stops while a row is hovered, focused or selected, so that no row moves just before a click. */
function isSuspended(): boolean {
  // On a touch screen, a tapped row stays hovered.
  const pointed = matchMedia('(hover: hover)').matches ? ', :hover' : '';
  return document.querySelector(`.operations tbody :is(:checked, :focus-visible${pointed})`) !== null;
}

export function OperationList({ title, filter }: Props): VNode {
  const { limit, cursor, ...query } = filter;
  const [ids, setIds] = useState<string[]>([]);
  const page = usePoll(JSON.stringify(filter), () => server().list(filter), { pauseMs: 3000, isSuspended });
  const selected = page.value?.operations.filter(({ id }) => ids.includes(id)) ?? [];

  const actions = (Object.keys(VERBS) as Verb[]).map((verb) => {
    const eligible = selected.filter((operation) => verbsFor(operation).includes(verb));
    const act = async (): Promise<unknown> => (await actOn(verb, eligible)) && setIds([]);
    return (
      eligible.length > 0 && (
        <Button key={verb} icon={verb} onPress={act}>
          {VERBS[verb].label} {eligible.length}
        </Button>
      )
    );
  });
  return (
    <Panel
      title={title}
      note={<span class="list-note">{selected.length > 0 ? `${selected.length} selected` : 'Held still for you'}</span>}
      actions={actions}
    >
      <Loaded from={page}>
        {({ operations, next }) => (
          <>
            {operations.length === 0 ? (
              <Empty
                icon="operations"
                title={query.status || query.code || cursor ? 'No operations match' : 'No operations yet'}
              >
                They show here as they come, until they are past their keeping.{' '}
                <a href={linkTo('submit', { task: query.task })}>Submit one</a>.
              </Empty>
            ) : (
              <OperationTable operations={operations} selection={{ ids, set: setIds }} />
            )}
            {(cursor || next) && (
              <nav class="panel-foot" aria-label="Pages">
                {cursor && (
                  <a class="button" href={linkTo('operations', query)}>
                    Newest
                  </a>
                )}
                {next && (
                  <a class="button" href={linkTo('operations', { ...query, cursor: next })}>
                    Older
                  </a>
                )}
              </nav>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
