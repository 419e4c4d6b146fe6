import type { Backend } from '../backend/backend.js';
import { settleFailure, settleSuspension } from '../backend/settle.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { serveJournal } from '../operations/journal.js';
import type { WorkerPort } from './port.js';

/** The port of a worker that has the store open in its own process. Each worker needs `commits` of its own. */
export function storePort(backend: Backend): WorkerPort {
  const { store, commits, events, fileRetention, metrics } = backend;
  return {
    get storeId() {
      return store.id;
    },
    hints: events,
    claim(claimant) {
      commits.claimant ??= {
        demand: () => claimant.demand(),
        receive(claim, { accepted, claimed, claimAgainInMs }, sentAt) {
          const acceptedTasks = accepted
            .filter((each) => each.kind !== 'refused')
            .map(({ operation }) => operation.task);
          for (const each of claimed) backend.limitFollower.claimed(each);
          claimant.receive(claim, { claimed, claimAgainInMs, acceptedTasks }, sentAt);
        },
      };
      commits.claimSoon();
    },
    renew: (renewal) => commits.renew(renewal),
    journal: (attempt, request) => serveJournal(backend, attempt, request),
    async settle(attempt, ending, madeFiles) {
      const { id, fence, task, policy } = attempt;
      const hasFiles = madeFiles || undefined;
      if (ending.kind === 'committed') {
        events.emit('ended', id, { result: ending.result, policy });
        events.emit('work');
      } else if (ending.kind === 'succeed') {
        const settled = await commits.settle({ id, fence, verdict: ending, hasFiles });
        if (settled !== 'applied') return settled;
        events.emit('ended', id, { result: ending.result, policy });
      } else if (ending.kind === 'release') {
        return commits.settle({ id, fence, verdict: ending });
      } else if (ending.kind === 'suspend') {
        return settleSuspension(backend, { ...attempt, hasFiles }, ending);
      } else {
        return settleFailure(backend, { ...attempt, hasFiles }, unpackPolicy(policy), ending);
      }
      metrics.ended(task, 'succeeded');
      return 'applied';
    },
    finishFiles: (attempt, succeeded) => fileRetention[succeeded ? 'keep' : 'discardStopped'](attempt),
    flushed: () => commits.flushed(),
  };
}
