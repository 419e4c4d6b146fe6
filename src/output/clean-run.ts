/**
 * Keeps an operation's output that of one clean run, from within one attempt. It has no I/O. An attempt inherits three
 * kinds of value:
 *
 *   from a stored step   It stands, since that step will not run again.
 *   from another step    It is withdrawn at once.
 *   from outside steps   It is *expected*: it stands if this attempt emits it again, in its turn.
 *
 * A reset can only withdraw the end of the output. So where this attempt departs from the last, the values of stored
 * steps that it has yet to reach are *set aside*, and each step's come back when the handler is given its outcome.
 */
import type { Emitted, RunPlace, SetAside } from './entries.js';
import { requireRoom } from './limits.js';

/** What earlier attempts left. */
export interface Inherited {
  values: Emitted[];
  aside: SetAside;
  /** If the last attempt failed: the index from which the values outside steps are the work that failed. */
  failedFrom?: number;
}

/** Withdraws all but the first `keep` values, and adds `values` in the same commit. */
export interface Revision {
  keep: number;
  values: Emitted[];
  aside?: SetAside;
}

export interface OutputSink {
  add(value: Emitted): void;
  revise(revision: Revision): void;
}

type Value = Emitted & { isExpected?: boolean };

export class CleanRun {
  /** The values that stand, after the first `#settled`, which nothing in this attempt can withdraw. */
  #values: Value[] = [];
  #settled = 0;
  #bytes = 0;
  /** The index in `#values` that the handler has come to. */
  #reached = 0;
  /** The index of the first expected value, or -1. */
  #expected = -1;
  /** For each stored step that the handler has not been given: the index after its last value. */
  readonly #stepEnds = new Map<string, number>();
  readonly #aside = new Map<string, string[]>();
  /** The steps that have emitted in a try that has not ended. */
  readonly #trying = new Set<string>();

  constructor(
    private readonly sink: OutputSink,
    /** True if the handler has called this step in this attempt. */
    private readonly wasCalled: (step: string) => boolean,
  ) {}

  /** Call this before anything else. */
  inherit({ values, aside, failedFrom = values.length }: Inherited, isStored: (step: string) => boolean): void {
    this.#values = values.map(({ text, step }) => ({ text, step, isExpected: step === undefined }));
    this.#index();
    this.#takeAside(aside.filter(([step]) => isStored(step)));
    const dead = values.findIndex(({ step }, index) => (step === undefined ? index >= failedFrom : !isStored(step)));
    // What was set aside for a step that will run again must be forgotten before that step is stored.
    if (dead < 0 && aside.every(([step]) => isStored(step))) return;
    const from = dead < 0 ? values.length : dead;
    this.#setAsideFrom(from, isStored);
    this.#revise((_, index) => index < from, true);
  }

  get place(): RunPlace {
    const settled = this.#settled;
    return {
      count: settled + this.#values.length,
      bytes: this.#bytes,
      reached: settled + this.#reached,
      expected: this.#expected < 0 ? -1 : settled + this.#expected,
      hasAside: this.#aside.size > 0,
    };
  }

  /**
   * In place of `inherit`, goes on from an earlier place in the same attempt. It needs what is `stored` now, unless the
   * place `isAtEnd` and no try is about to fail. `failing` names the step of such a try.
   */
  resume({ count, bytes, reached, expected }: RunPlace, stored?: Inherited, failing?: string): void {
    if (!stored) {
      this.#settled = count;
      this.#bytes = bytes;
      return;
    }
    this.#values = stored.values.map(({ text, step }, index) => ({
      text,
      step,
      isExpected: step === undefined && expected >= 0 && index >= expected,
    }));
    this.#index();
    this.#takeAside(stored.aside);
    this.#reached = reached;
    if (failing !== undefined && this.#stepEnds.has(failing)) this.#trying.add(failing);
  }

  /** Throws `invalid_output` if the value is past a limit. */
  emit(text: string, step: string | undefined): void {
    if (step === undefined && this.#values[this.#expected]?.text === text && !this.#skips(this.#expected)) {
      this.#confirmExpected();
      return;
    }
    if (this.#departsBy(step)) this.#depart();
    const size = Buffer.byteLength(text);
    requireRoom(this.#settled + this.#values.length, this.#bytes, size);
    if (step !== undefined) this.#trying.add(step);
    this.#add({ text, step }, size);
  }

  /** The handler is about to be given this step's outcome, which is stored. */
  stepGiven(step: string): void {
    this.#trying.delete(step);
    // A value that came before the step's has not been repeated, and could now only follow them.
    const isOvertaken = this.#expected >= 0 && this.#expected < (this.#stepEnds.get(step) ?? 0);
    if (isOvertaken && this.#values.findIndex((value) => value.step === step) > this.#expected) this.#depart();
    this.#reached = Math.max(this.#reached, this.#stepEnds.get(step) ?? 0);
    this.#stepEnds.delete(step);
    if (!this.#aside.has(step)) return;
    if (this.#departsBy(step)) this.#depart();
    this.#restore(step);
  }

  /** The step will be tried again. The values that others emitted meanwhile stand. */
  tryFailed(step: string): void {
    if (this.#trying.delete(step)) this.#revise((value) => value.step !== step);
  }

  /** The handler has gone as far as it will, so whatever it has not repeated is withdrawn. */
  conclude(): void {
    if (this.#expected >= 0) this.#revise(({ isExpected }) => !isExpected);
    for (const step of [...this.#aside.keys()]) this.#restore(step);
    this.#reached = this.#values.length;
  }

  #takeAside(aside: SetAside): void {
    const standing = textsByStep(this.#values);
    for (const [step, texts] of aside) {
      const missing = texts.slice(standing.get(step)?.length ?? 0);
      if (missing.length > 0) this.#aside.set(step, missing);
    }
  }

  #confirmExpected(): void {
    const values = this.#values;
    (values[this.#expected] as Value).isExpected = false;
    this.#reached = Math.max(this.#reached, this.#expected + 1);
    do this.#expected++;
    while (this.#expected < values.length && !values[this.#expected]?.isExpected);
    if (this.#expected === values.length) this.#expected = -1;
  }

  /** True if a new value cannot go at the end. It may follow those of a step that ran beside it. */
  #departsBy(step: string | undefined): boolean {
    return (step === undefined && this.#expected >= 0) || this.#skips(this.#values.length);
  }

  /** True if a value before this index has not been come to, and is not of a step that is running. */
  #skips(end: number): boolean {
    for (let index = this.#reached; index < end; index++) {
      const ahead = this.#values[index] as Value;
      if (ahead.step === undefined || !this.wasCalled(ahead.step)) return true;
    }
    return false;
  }

  #depart(): void {
    const reached = this.#reached;
    const hasSetAside = this.#setAsideFrom(reached, () => true);
    this.#revise(({ isExpected }, index) => index < reached && !isExpected, hasSetAside);
  }

  #setAsideFrom(index: number, isStored: (step: string) => boolean): boolean {
    const stored = [...textsByStep(this.#values.slice(index))].filter(([step]) => isStored(step));
    for (const [step, texts] of stored) this.#aside.set(step, texts.concat(this.#aside.get(step) ?? []));
    return stored.length > 0;
  }

  #restore(step: string): void {
    const texts = this.#aside.get(step) ?? [];
    this.#aside.delete(step);
    for (const text of texts) this.#add({ text, step }, Buffer.byteLength(text));
  }

  #add(value: Emitted, size: number): void {
    this.#bytes += size;
    this.#values.push(value);
    if (this.#trying.size === 0 && this.#aside.size === 0 && this.#expected < 0) {
      this.#settled += this.#values.length;
      this.#values = [];
      if (this.#stepEnds.size > 0) this.#stepEnds.clear();
    }
    this.#reached = this.#values.length;
    this.sink.add(value);
  }

  /** Withdraws the values that do not stay. Any later ones that do are sent again. */
  #revise(stays: (value: Value, index: number) => boolean, storesAside = false): void {
    const before = this.#values;
    const firstGone = before.findIndex((value, index) => !stays(value, index));
    const kept = firstGone < 0 ? before.length : firstGone;
    this.#reached = before.slice(0, this.#reached).filter(stays).length;
    this.#bytes -= bytesOf(before);
    this.#values = before.filter(stays);
    this.#index();
    const values = this.#values.slice(kept).map(({ text, step }) => ({ text, step }));
    this.sink.revise({ keep: this.#settled + kept, values, aside: storesAside ? this.#wholeAside() : undefined });
  }

  #index(): void {
    this.#bytes += bytesOf(this.#values);
    this.#expected = this.#values.findIndex(({ isExpected }) => isExpected);
    this.#stepEnds.clear();
    for (const [index, { step }] of this.#values.entries()) if (step !== undefined) this.#stepEnds.set(step, index + 1);
  }

  /** With each step's standing values too, so that a later attempt can tell by their count how many came back. */
  #wholeAside(): SetAside {
    const standing = textsByStep(this.#values);
    return [...this.#aside].map(([step, texts]) => [step, (standing.get(step) ?? []).concat(texts)]);
  }
}

/** True if nothing that earlier attempts left is still to be repeated, passed or put back. */
export function isAtEnd({ count, reached, expected, hasAside }: RunPlace): boolean {
  return reached === count && expected < 0 && !hasAside;
}

function textsByStep(values: Emitted[]): Map<string, string[]> {
  const byStep = new Map<string, string[]>();
  for (const { text, step } of values) {
    if (step === undefined) continue;
    const texts = byStep.get(step) ?? [];
    if (texts.push(text) === 1) byStep.set(step, texts);
  }
  return byStep;
}

function bytesOf(values: Emitted[]): number {
  return values.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
}
