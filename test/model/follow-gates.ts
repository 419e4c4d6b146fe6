/** Checks how far a store took operations through their gates, where the order was its own choice, and follows it. */
import { expect } from 'vitest';
import type { OperationRecord, Store } from '../../src/store/store.js';
import { heldAt } from './gates.js';
import { type GateRecord, reachGate, taken, takePlace } from './pass-gates.js';
import { goesBefore, type Model, type Operation } from './state.js';
import { GATES } from './steps.js';

/** Who was at each gate before the store's choice began. */
type Before = Map<GateRecord, { held: Operation[]; holders: Operation[] }>;

/**
 * Call this before the model applies what the store may do in any order, and its answer afterwards. That resolves to
 * the operations that passed a gate.
 */
export function leaveGatesToStore(store: Store, model: Model): () => Promise<Operation[]> {
  const before: Before = new Map(
    model.gates.map((gate) => [gate, { held: heldAt(model, gate), holders: gate.holders.slice() }]),
  );
  model.storeOrdersGates = true;
  return async () => {
    model.storeOrdersGates = false;
    const waiting = model.operations.filter(({ stage }) => stage === 'gate');
    const records = waiting.length > 0 ? await store.get(waiting.map(({ id }) => id)) : [];
    const passed = waiting.filter((operation, at) => follow(model, operation, records[at]));
    model.gates = model.gates.filter((gate) => taken(gate) + heldAt(model, gate).length > 0);
    for (const gate of model.gates) {
      const shown = records[waiting.indexOf(heldAt(model, gate)[0])]?.outlook.gate.width;
      if (!hasKeptRecord(model, gate, before)) await followWidth(store, gate, shown);
      check(model, gate, before);
    }
    return passed;
  };
}

/** True if it passed a gate. */
function follow(model: Model, operation: Operation, stored: OperationRecord) {
  const names = operation.gatesAhead.map(({ name }) => name);
  const holder = stored.outlook?.gate?.name;
  expect([...names, undefined], `the gate that holds ${operation.id}`).toContain(holder);
  while (operation.gatesAhead[0]?.name !== holder) takePlace(model, operation);
  if (holder) reachGate(model, operation);
  return holder !== names[0];
}

function hasKeptRecord(model: Model, gate: GateRecord, before: Before) {
  const { held = [], holders = [] } = before.get(gate) ?? {};
  const stayed = [...gate.holders, ...heldAt(model, gate)].filter(
    // One that was reopened after a cancel may have left and come back.
    (each) => held.includes(each) || (holders.includes(each) && each.cameToGatesAt < model.step),
  );
  return gate.spent.length + stayed.length > 0;
}

/**
 * A gate that may have been idle for a moment has its old width, or that of any operation that reached it. If it holds
 * nothing, no read tells which, so a resize that admits nothing settles it.
 */
async function followWidth(store: Store, gate: GateRecord, shown?: number) {
  const { task, tenant, name, perMs } = gate;
  const possible = [...new Set([gate.width, ...GATES[name].widths])];
  gate.width = shown ?? Math.max(...possible);
  expect(possible, `the width of ${name}`).toContain(gate.width);
  if (shown === undefined && possible.length > 1)
    expect(await store.resizeGates([{ task, tenant, name, width: gate.width, perMs }])).toBe(false);
}

function check(model: Model, gate: GateRecord, before: Before) {
  const { held: heldBefore = [], holders = [] } = before.get(gate) ?? {};
  const held = heldAt(model, gate);
  const admitted = gate.holders.filter((each) => !holders.includes(each));
  if (held.length > 0) expect(taken(gate), `${gate.name} holds some`).toBeGreaterThanOrEqual(gate.width);
  if (admitted.length > 0) expect(taken(gate), `${gate.name} admitted some`).toBeLessThanOrEqual(gate.width);
  for (const each of admitted) {
    const overtaken = held.filter((other) => heldBefore.includes(other) && goesBefore(other, each));
    expect(
      overtaken.map(({ id }) => id),
      `what ${each.id} has passed at ${gate.name}`,
    ).toEqual([]);
  }
}
