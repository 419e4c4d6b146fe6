import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { randomKey } from '../../src/client/random-key.js';
import type { Duration } from '../../src/protocol/duration.js';
import { messageOf } from '../../src/protocol/errors.js';
import type { Stats } from '../../src/protocol/stats.js';
import { useOnce } from '../data/poll.js';
import { goTo, type Query } from '../data/route.js';
import { server } from '../data/server.js';
import { readApiDocument } from '../data/task-schemas.js';
import { bindTo, InputField } from '../parts/input-field.js';
import { EmptyPanel, Heading, Loaded } from '../parts/panel.js';
import { useInput } from '../parts/payloads.js';
import { clip } from '../text/format.js';
import { type InputForm, inputFormOf, toJson } from '../text/input-form.js';

/** A text box with more characters than this makes the page slow. */
const MOST_EDITED = 100_000;

export function SubmitPage({ query, stats }: { query: Query; stats: Stats }): VNode {
  const names = stats.tasks.filter(({ submittable }) => submittable).map(({ task }) => task);
  const task = names.find((name) => name === query.task) ?? names[0];
  const api = useOnce('api', readApiDocument);
  const like = task === query.task ? query.like : undefined;
  const original = useInput(like);
  return (
    <div class="narrow">
      <Heading title="Submit" />
      {task === undefined ? (
        <EmptyPanel icon="plus" title="This server has no task to submit">
          Export one from the tasks file that it serves.
        </EmptyPanel>
      ) : (
        <div class="panel form">
          <label>
            Task
            <select value={task} onChange={({ currentTarget }) => goTo('submit', { task: currentTarget.value })}>
              {names.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          <Loaded from={api}>
            {(document) => (
              <Loaded from={original}>
                {(input) => (
                  <Form
                    key={`${task} ${like}`}
                    task={task}
                    form={inputFormOf(document, task)}
                    original={like ? input : undefined}
                  />
                )}
              </Loaded>
            )}
          </Loaded>
        </div>
      )}
    </div>
  );
}

function Form({ task, form, original }: { task: string; form: InputForm; original: unknown }): VNode {
  const { fields, example } = form;
  const [typed, setTyped] = useState(new Map<string, string>());
  // While it is set, it takes the place of the fields.
  const [json, setJson] = useState(() =>
    original === undefined ? (fields.length > 0 ? undefined : example) : editable(original),
  );
  const [delay, setDelay] = useState('');
  const [priority, setPriority] = useState('');
  const [refusal, setRefusal] = useState<string>();
  const body = json ?? toJson(fields, typed);
  // The same key goes with the same request, so pressing again after a lost answer cannot submit it twice.
  const idempotencyKey = useMemo(randomKey, [body, delay, priority]);
  const isTooLong = useRef(body.length > MOST_EDITED).current;

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    try {
      const options = {
        idempotencyKey,
        delay: (delay.trim() || undefined) as Duration,
        priority: priority.trim() || undefined,
      };
      goTo(`operations/${(await server().submit(task, body, options)).id}`);
    } catch (error) {
      setRefusal(messageOf(error));
    }
  };
  return (
    <form onSubmit={submit}>
      {json === undefined &&
        fields.map((field) => (
          <InputField
            key={field.name}
            field={field}
            text={typed.get(field.name) ?? ''}
            onType={(text) => setTyped((all) => new Map(all).set(field.name, text))}
          />
        ))}
      {original !== undefined && (
        <p class="faint">The copy belongs to your own tenant, whoever submitted the original.</p>
      )}
      {isTooLong && <p class="faint">The input is too long to edit here. It is submitted as it was.</p>}
      {json !== undefined && !isTooLong && (
        <label>
          Input, as JSON
          <textarea rows={10} spellcheck={false} {...bindTo(json, setJson)} />
        </label>
      )}
      <div class="pair">
        <label>
          Delay
          <input placeholder="None, or such as 30s" {...bindTo(delay, setDelay)} />
        </label>
        <label>
          Priority
          <input placeholder="0, or -100 to 100" {...bindTo(priority, setPriority)} />
        </label>
      </div>
      {refusal && (
        <p class="refusal" role="alert">
          {clip(refusal, 2000)}
        </p>
      )}
      <div class="actions">
        {json === undefined && (
          <button type="button" onClick={() => setJson(typed.size > 0 ? body : example)}>
            Edit as JSON
          </button>
        )}
        <button type="submit" class="primary">
          Submit {task}
        </button>
      </div>
    </form>
  );
}

/** Indenting a large, deep value could multiply its size. */
function editable(input: unknown): string {
  const compact = JSON.stringify(input);
  return compact.length > MOST_EDITED / 10 ? compact : JSON.stringify(input, null, 2);
}
