import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { check } from '../../lab/faults/check/check.js';
import { readHistory } from '../../lab/faults/history.js';
import { tempFolder } from '../rig/process.js';

// The operation `a` is request 1, and `b` request 2. Each event comes a second after the one before.
const n = (id: string) => (id === 'a' ? 1 : 2);
const submit = (id, more = {}) => ({ type: 'submit', n: n(id), task: 'plain', status: 202, id, ...more });
const start = (id, attempt = 1) => ({ type: 'start', id, attempt, n: n(id), worker: attempt });
const end = (id, attempt = 1, how = 'returned') => ({ type: 'end', id, attempt, how });
const ran = (id, attempt = 1, how?) => [start(id, attempt), end(id, attempt, how)];
const success = (id, attempt = 1, more = {}) => ({ state: 'succeeded', result: { n: n(id), attempt, ...more } });
const kept = (id, standing: object = success(id), attempt = 1) => ({ type: 'kept', id, attempt, ...standing });
const seen = (id, standing) => ({ type: 'seen', id, ...standing });
const act = (verb, id, status = 200) => ({ type: 'action', verb, id, status });
const download = (attempt, status) => ({ type: 'download', id: 'a', attempt, status, text: `a ${attempt}` });
const row = (attempt) => ({ type: 'row', id: 'a', attempt });
const CANCELED = { state: 'canceled', code: 'canceled' };
const DONE = [submit('a'), ...ran('a')];
const REFUSED = { state: 'failed', code: 'refused' };
const RETRIED = [
  submit('a'),
  ...ran('a', 1, 'refused'),
  { ...act('retry', 'a'), sent: 2500 },
  seen('a', { state: 'queued', attempt: 1, sent: 2500 }),
];

const step = (attempt) => ({ type: 'step', id: 'a', attempt, name: 's', transacts: true });
const given = (attempt) => ({ type: 'given', id: 'a', attempt, kind: 'step', name: 's', value: 1 });
/** The first attempt commits a step's transaction, and the second wins. */
const committed = (...between) => [
  submit('a'),
  start('a'),
  step(1),
  start('a', 2),
  ...between,
  end('a', 2),
  kept('a', success('a', 2), 2),
  { type: 'row', id: 'a/s', attempt: 1 },
];

const ordered = (id, more = {}) => submit(id, { task: 'serial', stream: 'serial/k', ...more });
const outcome = (id, position, attempt = 1) => ({ id, position, status: 'succeeded', result: { n: n(id), attempt } });
const page = (...outcomes) => ({ type: 'page', stream: 'serial/k', after: 0, next: outcomes.length, outcomes });
/** The end of a stream of `a` and `b`, in which this attempt of `a` won. */
const inOrder = (attempt = 1) => [
  page(outcome('a', 1, attempt), outcome('b', 2)),
  kept('a', { ...success('a', attempt), position: 1 }, attempt),
  kept('b', { ...success('b'), position: 2 }),
];
const BOTH = [ordered('a'), ordered('b')];
const outlasting = (...between) => [
  ...BOTH,
  start('a'),
  ...ran('a', 2),
  ...between,
  start('b'),
  end('a'),
  end('b'),
  ...inOrder(2),
];

const refusedFor = (ms: number) => [0, ms].map((at) => submit('a', { status: 503, id: undefined, at }));
const TWO_TICKS_IN_A_PERIOD = [
  { type: 'setup', schedules: ['acme'] },
  ...['x', 'y'].flatMap((id, at) => [
    { type: 'ticked', id },
    { type: 'tick', id, schedule: 'acme', createdAt: 5000 + at },
  ]),
];

const SKIPPED_TICK = [
  { type: 'setup', schedules: ['acme'] },
  ...['x', 'y'].flatMap((id, at) => [
    { type: 'ticked', id },
    { type: 'tick', id, schedule: 'acme', createdAt: 10_000 * at },
  ]),
];

function faultsIn(events: object[]) {
  const history = events.map((event, index) => ({ sent: 1000 * index - 1, at: 1000 * index, ...event }));
  return [...new Set(check(history as never).violations.map(({ invariant, kind }) => `${invariant}: ${kind}`))];
}

describe('the checker', () => {
  it.each(
    Object.entries({
      'a plain success': [...DONE, kept('a')],
      'an unanswered submit that ran': [submit('a', { status: 0, id: undefined }), ...ran('a'), kept('a')],
      'a superseded attempt that hears late of its step': committed(step(2), given(2), given(1)),
      'an unanswered submit that did not': [submit('a', { status: 503, id: undefined })],
      'a delete, and a refused repeat': [...DONE, act('delete', 'a', 204), submit('a', { status: 409, id: undefined })],
      'an unanswered retry that acted late': [
        submit('a'),
        act('cancel', 'a'),
        act('retry', 'a', 0),
        seen('a', CANCELED),
        ...ran('a'),
        kept('a'),
      ],
      'a retry that ran': [...RETRIED, ...ran('a', 2), kept('a', success('a', 2), 2)],
      'a retry that was canceled': [...RETRIED, act('cancel', 'a'), kept('a', CANCELED)],
      'a serial key in order': [...BOTH, ...ran('a'), ...ran('b'), ...inOrder()],
      "a frozen worker's overlap": outlasting({ type: 'stall', pid: 1, from: 2000, at: 6500 }),
      'an outage soon after a fault': [
        ...refusedFor(31_000),
        { type: 'fault', name: 'store killed', target: 'store', from: 0 },
      ],
      'a tick that looks early after a setback of the clock': [{ type: 'setback' }, ...TWO_TICKS_IN_A_PERIOD],
      'a tick skipped in a leap, after one that later ran again': [
        ...SKIPPED_TICK,
        { type: 'leap', from: 2000, at: 2000 },
        { type: 'ticked', id: 'x', at: 20_000 },
      ],
      'an overlap after a leap of the clock': outlasting({ type: 'leap', from: 4900 }),
    }),
  )('allows %s', (_, events) => expect(faultsIn(events)).toEqual([]));

  it.each([
    ['acknowledged: lost', 'an operation that is gone', DONE],
    [
      'acknowledged: lost',
      'retention of live work',
      [submit('a', { task: 'brief' }), seen('a', { state: 'gone' }), ...ran('a')],
    ],
    ['acknowledged: lost', 'a delete of what never started', [submit('a'), act('delete', 'a', 204)]],
    ['acknowledged: lost', 'a loss behind an unanswered delete', [submit('a'), act('delete', 'a', 503)]],
    ['acknowledged: lost', 'a retry that came to nothing', [...RETRIED, kept('a', REFUSED)]],
    [
      'results: invented',
      'a lost worker, before any attempt',
      [submit('a', { task: 'once' }), kept('a', { state: 'failed', code: 'worker_lost' }, 0)],
    ],
    ['unasked: invented', 'a run with no submit', [...ran('a'), kept('a')]],
    [
      'unasked: invented',
      'a refused run',
      [submit('a', { status: 400, id: undefined, bad: 'invalid' }), ...ran('a'), kept('a')],
    ],
    ['unasked: invented', 'an invalid submit accepted', [submit('a', { bad: 'invalid' }), ...ran('a'), kept('a')]],
    ['deduplication: duplicated', 'a used key accepted', [submit('a', { bad: 'used key' }), ...ran('a'), kept('a')]],
    [
      'deduplication: duplicated',
      'two operations for a key',
      [...DONE, submit('b', { n: 1 }), act('cancel', 'b'), act('delete', 'b', 204), kept('a')],
    ],
    [
      'deduplication: lost',
      'a sound repeat refused',
      [...DONE, submit('a', { status: 422, id: undefined }), kept('a')],
    ],
    ['results: lost', 'a success undone', [...DONE, seen('a', success('a')), seen('a', { state: 'live' }), kept('a')]],
    ['results: duplicated', 'a changed result', [...DONE, seen('a', success('a', 1, { url: 'x' })), kept('a')]],
    ['results: invented', 'a result that no handler gave', [submit('a'), start('a'), kept('a')]],
    ['results: invented', 'a success with no result', [...DONE, kept('a', { state: 'succeeded' })]],
    ['results: invented', 'a cancel that nobody asked for', [submit('a'), kept('a', CANCELED)]],
    [
      'results: invented',
      'a failure with retries left',
      [submit('a'), kept('a', { state: 'failed', code: 'worker_lost' })],
    ],
    ['winner: duplicated', 'two winners', [...DONE, act('cancel', 'a'), seen('a', CANCELED), kept('a')]],
    ['fence: duplicated', 'a superseded result', [submit('a'), start('a'), start('a', 2), end('a'), kept('a')]],
    [
      'fence: invented',
      'superseded progress',
      [
        submit('a'),
        seen('a', { state: 'running', attempt: 2, progressOf: 1 }),
        ...ran('a', 2),
        kept('a', success('a', 2), 2),
      ],
    ],
    [
      'fence: invented',
      'a superseded file',
      [submit('a'), ...ran('a', 2), kept('a', success('a', 2), 2), download(1, 200)],
    ],
    ['fence: lost', 'a missing file', [...DONE, kept('a'), download(1, 404)]],
    ['fence: duplicated', 'two commits', [...DONE, kept('a'), row(1), row(1)]],
    ['fence: invented', "another attempt's commit", [...DONE, kept('a'), row(2)]],
    ['fence: lost', 'a missing commit', [...DONE, kept('a', success('a', 1, { transacts: true }))]],
    [
      'attempts: duplicated',
      'at-most-once run twice',
      [submit('a', { task: 'once' }), start('a'), ...ran('a', 2), kept('a', success('a', 2), 2)],
    ],
    ['attempts: duplicated', 'endless attempts', [submit('a'), ...ran('a', 7), kept('a', success('a', 7), 7)]],
    ['attempts: duplicated', 'one attempt run twice', [...DONE, ...ran('a'), kept('a')]],
    [
      'order: out of order',
      'a skipped position',
      [...BOTH, ...ran('a'), ...ran('b'), page(outcome('b', 2)), ...inOrder()],
    ],
    [
      'order: out of order',
      'positions against submits',
      [ordered('b'), ordered('a'), ...ran('a'), ...ran('b'), ...inOrder()],
    ],
    [
      'order: out of order',
      'positions against numbers',
      [ordered('a', { number: 2 }), ordered('b', { number: 1 }), ...ran('a'), ...ran('b'), ...inOrder()],
    ],
    ['order: out of order', 'serial runs out of turn', [...BOTH, ...ran('b'), ...ran('a'), ...inOrder()]],
    ['order: out of order', "a living worker's overlap", outlasting()],
    [
      'order: out of order',
      'an overlap while another worker was frozen',
      outlasting({ type: 'stall', pid: 9, from: 2000, at: 6500 }),
    ],
    ['order: lost', 'an outcome missing from its stream', [ordered('a'), ...ran('a'), kept('a')]],
    ['steps: duplicated', 'a stored step run again', committed(given(1), step(2), given(2))],
    ['draining: lost', 'work that never ends', [submit('a'), kept('a', { state: 'queued' })]],
    ['draining: lost', 'an outage with no fault', refusedFor(31_000)],
    ['schedules: duplicated', 'a repeated tick, before a setback', [...TWO_TICKS_IN_A_PERIOD, { type: 'setback' }]],
    [
      'draining: lost',
      'an outage that outlasts a timed fault',
      [...refusedFor(40_000), { type: 'fault', target: 'store', from: 0, at: 41_000, recoveryMs: 40_000 }],
    ],
    ['schedules: lost', 'a skipped tick', SKIPPED_TICK],
    ['draining: lost', 'a starved key', [...DONE, { type: 'starved', id: 'a' }, kept('a')]],
    ['retention: invented', 'a file left behind', [...DONE, kept('a'), { type: 'folder', name: 'a.1-1' }]],
    ['retention: invented', 'a delete undone', [...DONE, act('delete', 'a', 204), kept('a')]],
    ['retention: lost', 'a delete of live work', [submit('a'), start('a'), act('delete', 'a', 204), end('a')]],
  ])('says "%s" of %s', (expected, _, events) => expect(faultsIn(events)).toEqual([expected]));
});

it('reads a history in order, without a line that a kill cut short', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, '1.jsonl'), '{"at":2}\n{"at":');
  writeFileSync(join(folder, '2.jsonl'), '{"at":1}\n{"at":3}\n');
  expect(await readHistory(folder)).toEqual([{ at: 1 }, { at: 2 }, { at: 3 }]);
});
