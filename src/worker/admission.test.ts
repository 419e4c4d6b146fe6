import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Admission } from './admission.js';

test('claims never exceed the isolated slots, reach all the work, and then stop', () => {
  const backlogs = fc.array(fc.nat(6), { minLength: 1, maxLength: 20 });
  const property = fc.property(backlogs, fc.integer({ min: 1, max: 9 }), (sizes, isolatedSlots) => {
    const queued = new Map(sizes.map((size, index) => [`once${index}`, size]));
    const admission = new Admission({
      unrunnableTasks: new Set(['gone']),
      isolatedTasks: new Set(queued.keys()),
      isolatedSlots,
    });
    const all = ['plain', 'gone', ...queued.keys()].map((name) => ({ name }));
    admission.hinted();
    for (let claims = 0; admission.hasMore; claims++) {
      expect(claims).toBeLessThan(500);
      const tasks = admission.admit(all);
      const [plain, ...isolatedTasks] = tasks;
      expect(plain).toEqual({ name: 'plain' });
      expect(isolatedTasks.reduce((sum, { limit }) => sum + limit, 0)).toBe(isolatedSlots);
      const claimed = isolatedTasks.flatMap(({ name, limit }) =>
        Array(Math.min(limit, queued.get(name))).fill({ task: name }),
      );
      for (const { task } of claimed) queued.set(task, queued.get(task) - 1);
      admission.claimed({ tasks, limit: 100 }, { acceptedTasks: [], claimed }, performance.now());
    }
    expect([...queued.values()].filter(Boolean)).toEqual([]);
  });
  fc.assert(property, { seed: 13 });
});

test('with one slot at a time, busy tasks take turns', () => {
  const admission = new Admission({ unrunnableTasks: new Set(), isolatedTasks: new Set('abc'), isolatedSlots: 1 });
  const turns = Array.from({ length: 6 }, () => {
    const tasks = admission.admit([...'abc'].map((name) => ({ name })));
    admission.claimed(
      { tasks, limit: 9 },
      { acceptedTasks: [], claimed: [{ task: tasks[0].name }] },
      performance.now(),
    );
    return tasks[0].name;
  });
  expect(turns.join('')).toBe('abcabc');
});

test('a task that was submitted in a write whose claim left it out is asked for next', () => {
  const admission = new Admission({ unrunnableTasks: new Set(), isolatedTasks: new Set('ab'), isolatedSlots: 1 });
  const all = [{ name: 'a' }, { name: 'b' }];
  admission.claimed(
    { tasks: admission.admit(all), limit: 9 },
    { acceptedTasks: ['b'], claimed: [] },
    performance.now(),
  );
  expect([admission.hasMore, admission.admit(all)]).toEqual([true, [{ name: 'b', limit: 1 }]]);
});
