/** Answers the calls of Raincheck's own remote worker. The store fences each write, and each read needs a lease that holds. */
import type { Backend } from '../backend/backend.js';
import { serveJournal } from '../operations/journal.js';
import { invalid } from '../protocol/errors.js';
import type { ChildrenRequest, JournalAnswer } from '../steps/host.js';
import { lingerEntry } from '../steps/records.js';
import type { Lease, Settled } from '../store/store.js';
import { keyingOptions } from '../task/check-input.js';
import type { NativeAnswer, NativeCall, NativeSettle, NativeWork } from '../worker/http/native.js';
import type { Ending } from '../worker/port.js';
import { findHeld } from './lease.js';
import type { Settlements } from './settlements.js';
import type { Values } from './values.js';

export class NativeCalls {
  constructor(
    private readonly backend: Backend,
    private readonly settlements: Settlements,
    private readonly values: Values,
  ) {}

  /** An append or a success joins the next write before this returns, so those of one request keep their order. */
  answer(call: NativeCall, work: NativeWork): Promise<NativeAnswer> {
    if (call.verb === 'journal') return this.#journal(call);
    if (call.verb === 'settle') return this.#settle(call, work);
    return this.backend.commits.append({ id: call.id, entries: [lingerEntry(call.ms)] }).then(() => 'applied');
  }

  async #journal({ id, fence, request, gates }: NativeCall & { verb: 'journal' }): Promise<JournalAnswer> {
    if (request.verb === 'append' && request.children) this.#requireSameKeys(request.children);
    const isFenced = request.verb === 'append-side' || (request.verb === 'append' && !request.children);
    const attempt = isFenced ? { id, fence, tenant: '', task: '' } : await findHeld(this.backend.store, { id, fence });
    return attempt ? serveJournal(this.backend, { ...attempt, gates }, request) : { kind: 'lost' };
  }

  /** The worker works out its children's keys. One that it left out would let them escape their order or their limit. */
  #requireSameKeys({ task, keyedBy = [] }: ChildrenRequest): void {
    const missing = keyingOptions(this.backend.catalog.find(task).options).filter((name) => !keyedBy.includes(name));
    if (missing.length === 0) return;
    const cause = `The gateway's task "${task}" has ${missing.join(' and ')}, and the worker's does not.`;
    throw invalid(`${cause} A worker that starts it as a child needs the same options, so share one definition.`);
  }

  async #settle(call: Lease & NativeSettle, { checksOutput }: NativeWork): Promise<Settled> {
    const { id, fence, task, ending, history, hasFiles = false, ranMs } = call;
    const { catalog, store, commits, metrics } = this.backend;
    if (ending.kind === 'release') return commits.settle({ id, fence, verdict: ending });
    const isKnown = catalog.terms.has(task);
    if (isKnown) metrics.ran(task, ranMs);
    const needsCheck =
      ending.kind === 'succeed' &&
      (ending.result.length > this.values.maxResultBytes ||
        (this.values.hasSchema(task, 'output') && !checksOutput.includes(task)));
    if (ending.kind === 'succeed' && isKnown && !needsCheck && !hasFiles)
      return this.settlements.succeed(call, task, ending);

    const held = await findHeld(store, { id, fence });
    if (!held) return this.settlements.release(call, hasFiles);
    let checked: Ending = ending;
    if (needsCheck) {
      const result = await this.values.result(held.tenant, held.task, ending.result);
      checked = typeof result === 'string' ? { ...ending, result } : result;
    }
    return this.settlements.settle(
      { ...held, failures: history?.failures ?? 0, uncharged: history?.uncharged },
      checked,
      hasFiles,
    );
  }
}
