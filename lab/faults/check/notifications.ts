/** Checks webhooks, and the submits and outcomes that a broker carries. */
import { type Evidence, groupBy, type Rule, reopeners, violation } from './evidence.js';

/** How long a message can lie in a broker that faults keep out of reach. */
const IN_BROKER_MS = 120_000;

export const webhooksArrive: Rule = function* (evidence) {
  const hooks = groupBy(evidence.all('hook'), ({ id }) => id);
  for (const operation of evidence.operations.values()) {
    const { id, submits, kept } = operation;
    const calls = hooks.get(id) ?? [];
    if (!submits[0]?.callsBack) {
      if (calls.length > 0) yield violation('invented', id, 'called a webhook that nobody gave');
    } else if (kept && !calls.some(({ state, taken }) => taken && state === kept.state)) {
      yield violation('lost', id, 'never called its webhook');
    } else if (new Set(calls.map(({ call }) => call)).size > 1 + reopeners(operation).length) {
      yield violation('duplicated', id, 'repeated its webhook under another id');
    }
  }
};

/** A broker that is wiped loses what it holds. */
function wipes(evidence: Evidence): (from: number, to?: number) => boolean {
  const all = evidence.all('fault').filter(({ name }) => name === 'broker wiped');
  return (from, to = from) => all.some((wipe) => wipe.at >= from && wipe.from <= to + IN_BROKER_MS);
}

export const publishedSubmitsRun: Rule = function* (evidence) {
  const wasWiped = wipes(evidence);
  for (const { n, published, status, sent } of evidence.all('submit')) {
    if (published && status === 202 && !evidence.made.has(n) && !wasWiped(sent))
      yield violation('lost', n, 'was confirmed by the broker, and never became an operation');
  }
};

export const outcomesArePublished: Rule = function* (evidence) {
  if (!evidence.all('setup')[0]?.publishesOutcomes) return;
  const wasWiped = wipes(evidence);
  const messages = groupBy(evidence.all('message'), ({ id }) => id);
  for (const { id, kept, spawn, submits, seen, ends } of evidence.operations.values()) {
    if (!kept || spawn || messages.get(id)?.some(({ state }) => state === kept.state)) continue;
    const lastHeardOf = Math.max(...[...submits, ...ends, ...seen.slice(0, -1)].map(({ at }) => at));
    if (!wasWiped(submits[0]?.sent, lastHeardOf))
      yield violation('lost', id, 'has an outcome that the broker never carried');
  }
};

export const outcomesKeepOrder: Rule = function* (evidence) {
  for (const [stream, all] of groupBy(evidence.all('message'), (message) => message.stream)) {
    const early = stream && all.find(({ position = 0 }, index) => position < (all[index - 1]?.position ?? 0));
    if (early) yield violation('out of order', early.id, `was published after a later position of ${stream}`);
  }
};
