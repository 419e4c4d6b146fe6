/** How the model's gates are resized, and how their places are spent and given up. */
import type { Gate, GateName, Resize, Submission } from '../../src/store/store.js';
import { findGate, passGates, taken } from './pass-gates.js';
import { goesBefore, type Model, type Operation } from './state.js';

export function heldAt(model: Model, { task, tenant, name }: GateName) {
  return model.operations.filter(
    (each) => each.stage === 'gate' && each.task === task && each.tenant === tenant && each.gatesAhead[0].name === name,
  );
}

export function givePlacesUp(model: Model, operation: Operation) {
  for (const gate of model.gates) gate.holders = gate.holders.filter((holder) => holder !== operation);
}

/** For an operation that has just been claimed. */
export function spendPlaces(model: Model, operation: Operation) {
  operation.restarts = true;
  for (const gate of model.gates.filter(({ perMs, holders }) => perMs && holders.includes(operation))) {
    gate.holders = gate.holders.filter((holder) => holder !== operation);
    gate.spent.push(model.now + gate.perMs);
    model.spentForMs.push(gate.perMs);
  }
}

export function freeSpentPlaces(model: Model) {
  for (const gate of model.gates) gate.spent = gate.spent.filter((at) => at > model.now);
}

export function resize(model: Model, { width, perMs, ...named }: Resize) {
  const gate = findGate(model, named, named.name);
  if (!gate) return;
  Object.assign(gate, { width, perMs });
  while (!model.storeOrdersGates && taken(gate) < width) {
    const held = heldAt(model, gate);
    const first = held.filter((each) => !held.some((other) => goesBefore(other, each)));
    if (first.length === 0) return;
    passGates(model, first.sort((a, b) => a.aheadAtGate - b.aheadAtGate)[0]);
  }
}

/** For a submission that creates or reopens its operation. */
export function resizeFor(model: Model, { task, tenant, gates = [] }: Submission) {
  for (const { name, width, perMs } of gates) resize(model, { task, tenant, name, width, perMs });
}

export function holdingGate(model: Model, operation: Operation): Gate & { freesAt?: number } {
  const { name, width, perMs, spent } = findGate(model, operation, operation.gatesAhead[0].name);
  return { name, width, perMs, freesAt: spent.length > 0 ? Math.min(...spent) : undefined };
}
