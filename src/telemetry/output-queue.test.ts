import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineBuffer, MAX_QUEUED_BYTES, OutputQueue } from './output-queue.js';

test('however a reader stalls, each line arrives whole and in order, or is counted in its place', () => {
  const step = fc.record({ width: fc.constantFrom(0, 5000, 1_500_000), room: fc.constantFrom(0, 0, 0, 7, 3_000_000) });
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const read = [];
    let room = 0;
    const queue = new OutputQueue({
      write(bytes) {
        const taken = bytes.subarray(0, room);
        room -= taken.length;
        read.push(taken);
        return taken.length;
      },
      notice: (dropped) => `dropped ${dropped}\n`,
    });
    for (const [index, { width, room: more }] of steps.entries()) {
      room = more;
      queue.write(Buffer.from(`${index} ${'x'.repeat(width)}\n`));
      expect(queue.queuedBytes).toBeLessThan(MAX_QUEUED_BYTES + 1_600_000);
    }
    room = Number.MAX_SAFE_INTEGER;
    queue.flush();
    let next = 0;
    for (const line of Buffer.concat(read).toString().split('\n').slice(0, -1)) {
      const [first, rest] = line.split(' ');
      if (first === 'dropped') next += Number(rest);
      else expect([Number(first), rest.length]).toEqual([next, steps[next++].width]);
    }
    expect(next).toBe(steps.length);
  });
  fc.assert(property, { seed: 13, numRuns: 15 });
});

test('bytes are passed on only as whole lines', () => {
  const property = fc.property(fc.array(fc.string({ unit: fc.constantFrom('a', 'é', '\n') })), (chunks) => {
    const passed = [];
    const lines = new LineBuffer((whole) => passed.push(String(whole)));
    for (const chunk of chunks) lines.write(Buffer.from(chunk));
    lines.end();
    expect(passed.filter((text) => !text.endsWith('\n'))).toEqual([]);
    expect(passed.join('')).toBe(chunks.join('').replace(/[^\n]$/, '$&\n'));
  });
  fc.assert(property, { seed: 13 });
});
