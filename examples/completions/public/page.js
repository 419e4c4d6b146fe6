import { createClient, OperationFailed } from '/jobs/client.js';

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
    await handle.result({
      onStatus: (operation) => (status.textContent = describe(operation)),
      onOutput: (texts) => (answer.textContent = texts.join('')),
    });
  } catch (error) {
    // `onStatus` has already shown a failure or a cancel.
    if (!(error instanceof OperationFailed)) status.textContent = error.message;
  }
  [ask.disabled, stop.disabled] = [false, true];
};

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
