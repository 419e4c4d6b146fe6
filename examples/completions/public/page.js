import { createClient } from '/raincheck/client/index.js';

const [form, status, answer] = ['form', 'output', '#answer'].map((selector) => document.querySelector(selector));
const { as, prompt, ask, stop } = form.elements;

const WAITS = {
  tenant_limit: 'Waiting: you are at the limit of your plan.',
  sleep: 'Waiting: the stand-in model is busy (429).',
};

form.onsubmit = async (event) => {
  event.preventDefault();
  ask.disabled = true;
  answer.textContent = '';
  status.textContent = 'Sending…';
  try {
    const { token } = await (await fetch(`/token?as=${as.value}`, { method: 'POST' })).json();
    const handle = await createClient({ url: '/jobs', key: token }).submit('complete', { prompt: prompt.value });
    Object.assign(stop, { disabled: false, onclick: () => handle.cancel() });
    await follow(new EventSource(`/jobs/v1/operations/${handle.id}/events?token=${token}`));
  } catch (error) {
    status.textContent = error.message;
  }
  [ask.disabled, stop.disabled] = [false, true];
};

/** Until the operation ends. The browser reconnects by itself, and resumes after the last value that it got. */
function follow(events) {
  const on = (name, listener) => events.addEventListener(name, ({ data }) => listener(JSON.parse(data)));
  // Each value is one text node, so a reset can count them.
  on('output', (text) => answer.append(text));
  on('reset', ({ keep }) => answer.replaceChildren(...[...answer.childNodes].slice(0, keep)));
  return new Promise((resolve, reject) => {
    on('status', (operation) => {
      status.textContent = describe(operation);
      if (operation.finishedAt) resolve();
    });
    events.onerror = () => events.readyState === EventSource.CLOSED && reject(new Error('The connection was lost.'));
  }).finally(() => events.close());
}

function describe({ status, attempt, waitsFor, wakesAt, eta, error }) {
  if (status === 'succeeded') return 'Done.';
  if (status === 'canceled') return 'Stopped.';
  if (status === 'failed') return error.message;
  if (status === 'running' && !waitsFor) return 'The stand-in model is writing…';
  const why = WAITS[waitsFor] ?? (attempt > 0 ? 'Waiting to try the stand-in model again.' : 'Waiting for a worker.');
  const time = (iso) => new Date(iso).toLocaleTimeString();
  if (wakesAt) return `${why} The next try is at ${time(wakesAt)}.`;
  return eta ? `${why} Expect the answer by ${time(eta)}.` : why;
}
