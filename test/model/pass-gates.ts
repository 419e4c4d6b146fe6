/**
 * How the model's operations pass gates. Where the contract gives an order, as among accepts, they do so at once. Where
 * it leaves the order to the store, as among endings, they wait until `follow-gates.ts` has seen the store's choice.
 */
import type { Gate, GateName } from '../../src/store/store.js';

/** The part of an operation that gates look at. */
export interface Passing {
  id: string;
  tenant: string;
  task: string;
  /** Where it stands while it is queued and not held. `lease` is that of its own canceled attempt. */
  stage?: 'lease' | 'stream' | 'delay' | 'gate' | 'ready';
  gates?: Gate[];
  /** Those that it has yet to pass before its next start. */
  gatesAhead?: Gate[];
  /** The step in which it last came to its gates. */
  cameToGatesAt?: number;
  /** The `ahead` that the store last showed, which tells the order that it chose among equals. */
  aheadAtGate?: number;
  /** It has started since it was accepted or reopened. */
  restarts?: boolean;
}

interface GateState {
  gates: GateRecord[];
  storeOrdersGates: boolean;
  step: number;
}

export interface GateRecord extends GateName {
  width: number;
  perMs?: number;
  /** Those with an unspent place. */
  holders: Passing[];
  /** When each spent place is to be freed. */
  spent: number[];
}

type Owner = Omit<GateName, 'name'>;

export const taken = ({ holders, spent }: GateRecord) => holders.length + spent.length;

export function findGate(model: GateState, { task, tenant }: Owner, name: string) {
  return model.gates.find((gate) => gate.task === task && gate.tenant === tenant && gate.name === name);
}

/** For an operation that has come to its next gate. */
export function reachGate(model: GateState, operation: Passing) {
  const { task, tenant, gatesAhead } = operation;
  const [{ name, width, perMs }] = gatesAhead;
  if (!findGate(model, operation, name)) model.gates.push({ task, tenant, name, width, perMs, holders: [], spent: [] });
  return findGate(model, operation, name);
}

/** For an operation that nothing but a gate can hold. */
export function comeToGates(model: GateState, operation: Passing) {
  const { gates = [], restarts } = operation;
  operation.gatesAhead = gates.filter(({ everyStart }) => everyStart || !restarts);
  operation.cameToGatesAt = model.step;
  operation.stage = operation.gatesAhead.length > 0 ? 'gate' : 'ready';
  if (!model.storeOrdersGates) passGates(model, operation);
}

export function takePlace(model: GateState, operation: Passing) {
  reachGate(model, operation).holders.push(operation);
  operation.gatesAhead.shift();
  if (operation.gatesAhead.length === 0) operation.stage = 'ready';
}

export function passGates(model: GateState, operation: Passing) {
  while (operation.stage === 'gate') {
    const gate = reachGate(model, operation);
    if (taken(gate) >= gate.width) return;
    takePlace(model, operation);
  }
}
