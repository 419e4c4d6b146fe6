/** Divides a write's appends between `append_output` and `append_batch`, and puts their answers back in order. */
import type { Append, Appended, Lease } from '../store.js';
import { appendRows, LONG_TEXT, seqOf } from './rows.js';

export interface AppendAnswers {
  appended: {
    now: number;
    /** The place in the batch, from 1, the kind, and for one that was written its position. */
    answers: [number, Appended['kind'], number][];
  } | null;
  /** Each journal's last position before its append, or null for a lost lease. */
  emitted: { now: number; lasts: (number | null)[] } | null;
}

export interface DividedAppends {
  /** The last three arguments of the routine `write`. */
  values: unknown[];
  inOrder(answers: AppendAnswers): Appended[];
}

export function divideAppends(appends: Append[]): DividedAppends {
  const outputs: (Append & Lease)[] = [];
  const others: Append[] = [];
  const seen = new Set<string>();
  // `append_output` goes first, so it can take only the first append to each operation's output.
  const places = appends.map((append) => {
    const isFirst = append.journal === 'output' && seen.size < seen.add(append.id).size;
    return isFirst && isPlain(append) ? { output: outputs.push(append) - 1 } : { other: others.push(append) };
  });
  const longTexts: string[] = [];
  return {
    values: [
      others.length > 0 ? JSON.stringify(appendRows(others, longTexts)) : null,
      longTexts.length > 0 ? longTexts : null,
      outputs.length > 0 ? JSON.stringify(outputColumns(outputs)) : null,
    ],
    inOrder({ appended, emitted }) {
      const byPlace = new Map<number | undefined, Appended>();
      for (const [place, kind, position] of appended?.answers ?? [])
        byPlace.set(place, kind === 'written' ? { kind, position, at: appended?.now as number } : { kind });
      return places.map(({ output, other }): Appended => {
        if (output === undefined || !emitted) return byPlace.get(other) as Appended;
        const last = emitted.lasts[output];
        if (typeof last !== 'number') return { kind: 'lost' };
        return { kind: 'written', position: last + (outputs[output] as Append).entries.length, at: emitted.now };
      });
    },
  };
}

function isPlain(append: Append): append is Append & Lease {
  return (
    append.fence !== undefined &&
    append.entries.every(({ name, text }) => name === undefined && text.length < LONG_TEXT)
  );
}

/** The server parses a few long arrays much faster than many small objects. */
function outputColumns(outputs: (Append & Lease)[]): object {
  const entries = { appends: [] as number[], places: [] as number[], texts: [] as string[] };
  for (const [index, append] of outputs.entries()) {
    for (const [place, { text }] of append.entries.entries()) {
      entries.appends.push(index + 1);
      entries.places.push(place + 1);
      entries.texts.push(text);
    }
  }
  return {
    seqs: outputs.map(seqOf),
    ids: outputs.map(({ id }) => id),
    fences: outputs.map(({ fence }) => fence),
    ...entries,
  };
}
