/** `ctx.sleep` and `ctx.waitFor`. */
import { type Duration, parseWait, waitHint } from '../protocol/duration.js';
import { quote } from '../protocol/suggest.js';
import { signalRules } from '../task/check-input.js';
import { checkStoredInput } from '../task/read-input.js';
import type { WaitForOptions } from '../task/step-types.js';
import type { Call, Plan } from './call.js';
import { checkOptions, Misuse } from './misuse.js';
import { type Deadline, type JournalRecord, namedEntry } from './records.js';
import type { Replay } from './replay.js';

type NamedRecord = JournalRecord & { name: string };

export function planSleep(replay: Replay, name: string, length: Duration | Date): Plan {
  const deadline = deadlineOf(length, `The sleep ${quote(name)}`);
  return {
    work: (call) => wait(replay, call, { kind: 'sleep', name, ...deadline }, { kind: 'woke', name }),
    value: () => undefined,
  };
}

export function planWaitFor(replay: Replay, name: string, options: WaitForOptions = {}): Plan {
  const { timeout } = checkOptions(name, options, ['timeout']);
  const deadline = timeout === undefined ? {} : deadlineOf(timeout, `The timeout of step ${quote(name)}`);
  const rules = signalRules(replay.host.task, name);
  return {
    work: (call) => wait(replay, call, { kind: 'wait', name, ...deadline }, { kind: 'signal', name }),
    value: ({ outcome: { value } }) => (value === undefined ? undefined : checkStoredInput(rules, value as string)),
  };
}

/** Fixes the deadline the first time. If nothing has ended the wait by then, it writes `ending`. */
async function wait(replay: Replay, call: Call, start: NamedRecord, ending: NamedRecord): Promise<void> {
  const { journal } = replay;
  if (!replay.stateOf(call)) await journal.append({ entries: [namedEntry(start)] });
  if (!call.isReady) await replay.park(call, replay.stateOf(call)?.until);
  if (!call.isReady) await journal.append({ entries: [namedEntry(ending)] }, { advances: true });
}

function deadlineOf(given: unknown, what: string): Deadline {
  const deadline = parseWait(given);
  if (deadline) return deadline;
  throw new Misuse(`${what} needs ${waitHint(given)}`);
}
