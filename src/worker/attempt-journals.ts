/** The worker's side of one attempt's journals. It keeps output ahead of every step's record, and of the ending. */
import { LogWriter } from '../output/log-writer.js';
import { OutputWriter } from '../output/output-writer.js';
import type { SideAccess } from '../output/side-access.js';
import type { JournalAnswer, JournalRequest } from '../steps/host.js';
import { answerJournalRequest } from './journal-requests.js';
import type { HandlerRequest, SideReport } from './messages.js';
import type { Ending, LeasedAttempt, WorkerPort } from './port.js';

/** What a `SideAccess` rejects with. */
type Refusal = JournalAnswer & { kind: 'lost' | 'refused' };

export class AttemptJournals {
  #output: OutputWriter | undefined;
  #logs: LogWriter | undefined;

  constructor(
    private readonly port: Pick<WorkerPort, 'journal'>,
    private readonly attempt: LeasedAttempt,
    /** Whether to keep trying through an outage: to answer the handler, and to store its output. */
    private readonly wanted: { answers(): boolean; output(): boolean },
  ) {}

  /** If false, the attempt can be settled without calling `finish`. */
  get needsFinishing(): boolean {
    return this.#output !== undefined || this.#logs !== undefined;
  }

  report(report: SideReport): void {
    if (report.kind === 'emitted') this.#writer.add(report);
    else if (report.kind === 'revised') this.#writer.revise(report);
    else this.#logWriter.add(report.lines);
  }

  async answer(request: HandlerRequest): Promise<JournalAnswer> {
    try {
      if (request.verb === 'inherit-output') return { kind: 'inherited', ...(await this.#writer.inherit()) };
      if (request.verb === 'flush') {
        await Promise.all([this.#output?.flush(), this.#logs?.flush()]);
        return { kind: 'flushed' };
      }
      if (request.verb === 'append' && this.#output) {
        this.#output.secure();
        await this.#output.flush();
      }
    } catch (thrown) {
      return refusalIn(thrown);
    }
    return answerJournalRequest(this.port, this.attempt, request, this.wanted.answers);
  }

  /** Resolves to the ending to store. An attempt whose output is incomplete can neither succeed nor wait. */
  async finish(ending: Ending): Promise<Ending> {
    if (ending.kind === 'error' || ending.kind === 'timeout') this.#output?.markFailed();
    const refusal = await this.#output?.flush().catch(refusalIn);
    await this.#logs?.close();
    if (!refusal || (ending.kind !== 'succeed' && ending.kind !== 'suspend')) return ending;
    return withoutOutput(refusal);
  }

  get #writer(): OutputWriter {
    this.#output ??= new OutputWriter(this.#access('output', this.wanted.output));
    return this.#output;
  }

  /** Logs never wait out an outage. Their next write carries them. */
  get #logWriter(): LogWriter {
    this.#logs ??= new LogWriter(this.#access('logs'), this.attempt.attempt === 1);
    return this.#logs;
  }

  #access(journal: 'output' | 'logs', isWanted?: () => boolean): SideAccess {
    const { port, attempt } = this;
    const ask = (request: JournalRequest): Promise<JournalAnswer> =>
      isWanted ? answerJournalRequest(port, attempt, request, isWanted) : port.journal(attempt, request);
    return {
      async read(query) {
        const answer = await ask({ verb: 'read-side', journal, query });
        if (answer.kind !== 'page') throw answer;
        return answer;
      },
      async append(entries) {
        const answer = await ask({ verb: 'append-side', journal, entries });
        // A name is taken only if this same append was stored before, and its answer was lost.
        if (answer.kind !== 'written' && answer.kind !== 'taken') throw answer;
      },
    };
  }
}

/** The ending of an attempt whose output could not be read or stored. */
export function withoutOutput(answer: JournalAnswer): Ending {
  if (answer.kind !== 'refused') return { kind: 'handed-back', detail: 'It was canceled, or lost its lease.' };
  const error = { code: 'handler_error', message: 'The output could not be stored.', detail: answer.cause };
  return { kind: 'error', permanent: false, error };
}

function refusalIn(thrown: unknown): Refusal {
  return thrown instanceof Error ? { kind: 'refused', cause: thrown.message } : (thrown as Refusal);
}
