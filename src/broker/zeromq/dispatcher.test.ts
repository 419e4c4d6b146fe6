import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Dispatcher } from './dispatcher.js';

const bodies = (dispatcher: Dispatcher, worker: string) =>
  (dispatcher.dispatch().get(worker) ?? []).map(([, body]) => body);

test('whatever workers do, each notice is acknowledged once, and none is assigned without room or to the wrong task', () => {
  const worker = fc.constantFrom('x', 'y', 'z');
  const step = fc.oneof(
    fc.record({ add: fc.constantFrom('a', 'b') }),
    fc.record({ worker, tasks: fc.subarray(['a', 'b']), window: fc.nat(3) }),
    fc.record({ worker, ack: fc.nat(12) }),
    fc.record({ worker, leave: fc.constant(true) }),
  );
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const dispatcher = new Dispatcher();
    const workers = new Map();
    const added = [];
    const done = [];
    for (const each of steps) {
      const unacknowledged = workers.get(each.worker)?.unacknowledged ?? new Map();
      if (each.add) {
        added.push(`${each.add}${added.length}`);
        dispatcher.add([each.add, added.at(-1)]);
      } else if (each.tasks) {
        dispatcher.want(each.worker, each.tasks, each.window);
        workers.set(each.worker, { ...each, unacknowledged });
      } else if (each.leave) {
        dispatcher.leave(each.worker);
        workers.delete(each.worker);
      } else {
        dispatcher.acknowledge(each.worker, each.ack);
        if (unacknowledged.has(each.ack)) done.push(unacknowledged.get(each.ack));
        unacknowledged.delete(each.ack);
      }
      for (const [name, assignments] of dispatcher.dispatch()) {
        const state = workers.get(name);
        for (const [ticket, body] of assignments) {
          expect(state.tasks).toContain(body[0]);
          expect(state.unacknowledged.set(ticket, body).size).toBeLessThanOrEqual(state.window);
        }
      }
    }
    for (const name of workers.keys()) dispatcher.leave(name);
    dispatcher.want('last', ['a', 'b'], steps.length);
    expect([...done, ...bodies(dispatcher, 'last')].toSorted()).toEqual(added.toSorted());
  });
  fc.assert(property, { seed: 5 });
});

test('tasks take turns', () => {
  const dispatcher = new Dispatcher();
  for (const body of ['a1', 'a2', 'a3', 'b1', 'b2']) dispatcher.add([body[0], body]);
  dispatcher.want('x', ['a', 'b'], 4);
  expect(bodies(dispatcher, 'x')).toEqual(['a1', 'b1', 'a2', 'b2']);
});

test('past its limit, it drops the task that nobody takes, and counts what is unacknowledged', () => {
  const dispatcher = new Dispatcher(4);
  dispatcher.want('x', ['a'], 2);
  for (const body of ['a1', 'b1', 'a2', 'a3']) dispatcher.add([body[0], body]);
  expect(bodies(dispatcher, 'x')).toEqual(['a1', 'a2']);
  dispatcher.add(['a', 'a4']);
  dispatcher.want('x', ['a', 'b'], 10);
  expect(bodies(dispatcher, 'x')).toEqual(['a3', 'a4']);
  dispatcher.add(['a', 'a5']);
  expect(bodies(dispatcher, 'x')).toEqual([]);
});
