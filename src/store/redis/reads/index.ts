/** The seam's reads. Each says which of its answers are final, since those are shown only once replicas have them. */

import { hasEnded } from '../../../protocol/wire.js';
import type { Engine } from '../../engine.js';
import type { AttemptRecord, OperationRecord, Page, StreamPage } from '../../store.js';
import { script } from '../script.js';
import type { ScriptRunner } from '../script-runner.js';
import attemptsLua from './attempts.lua';
import endedLua from './ended.lua';
import getLua from './get.lua';
import holdersLua from './holders.lua';
import { readJournal, readJournals } from './journals.js';
import listLua from './list.lua';
import readStreamLua from './read-stream.lua';
import readableThroughLua from './readable-through.lua';

const GET = script('reads', getLua);
const ENDED = script('reads', endedLua);
const ATTEMPTS = script('reads', attemptsLua);
const LIST = script('reads', listLua);
const READ_STREAM = script('reads', readStreamLua);
const READABLE_THROUGH = script('reads', readableThroughLua);
const HOLDERS = script('reads', holdersLua);

type Reads = Pick<
  Engine,
  'get' | 'ended' | 'attempts' | 'list' | 'readStream' | 'readableThrough' | 'readJournal' | 'readJournals' | 'holders'
>;

export function reads(runner: ScriptRunner): Reads {
  return {
    async get(ids, include) {
      const { answer, textOf } = await runner.read<(OperationRecord | false)[]>(GET, { ids, ...include }, (records) =>
        records.some((record) => !record || hasEnded(record.status)),
      );
      return answer.map((record) => {
        if (!record) return undefined;
        record.input &&= textOf(record.input);
        record.result &&= textOf(record.result);
        return record;
      });
    },

    ended: async (ids) => (await runner.run<string[]>(ENDED, { ids })).answer,
    attempts: async (id) => (await runner.read<AttemptRecord[]>(ATTEMPTS, { id }, () => true)).answer,

    async list(query) {
      const isFinal = ({ operations }: Page): boolean => operations.some(({ status }) => hasEnded(status));
      return (await runner.read(LIST, { ...query, cursor: String(query.cursor) }, isFinal)).answer;
    },

    async readStream(query) {
      const { answer, textOf } = await runner.read<StreamPage>(
        READ_STREAM,
        query,
        (page) => page.through > query.after,
      );
      for (const entry of answer.entries) entry.result &&= textOf(entry.result);
      return answer;
    },

    readableThrough: async (streams) => (await runner.run<number[]>(READABLE_THROUGH, { streams })).answer,
    readJournal: (query) => readJournal(runner, query),
    readJournals: (ranges) => readJournals(runner, ranges),
    holders: async (gate) => (await runner.run<string[]>(HOLDERS, gate)).answer,
  };
}
