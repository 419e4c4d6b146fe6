/**
 * A gate lets a limited number of operations into the queue. It belongs to one task and tenant, and has `width` places.
 * An operation that could otherwise be claimed (it is past its sender, parent, stream and delay) passes its gates in
 * order, taking a place in each. At one that is full it is *held*: it keeps the places that it has, stays `queued`, and
 * is not in the queue, so no claim looks at it.
 *
 * A place that is given up goes, in the same commit, to the held operation with the highest priority, and among those
 * to the one that could first have been claimed. That is also its place in the queue, and a retry keeps it. So a gate
 * never has both a free place and a held operation, unless a store has left a large release to its next sweeps.
 *
 * An operation that ends gives up its places, but for those that are spent. A canceled attempt keeps them until its
 * lease has been settled. A reopened operation passes all of its gates again. A gate with no place taken and nothing
 * held has no record.
 *
 * Being held changes neither when an operation came due nor when it expires. If one commit both frees a place and brings
 * an operation to that gate, other than by an accept, either may come first.
 */
export interface Gate {
  /** Within the task and tenant. The gates of one operation have different names. */
  name: string;
  /**
   * At least 1. A gate's record begins with the `width` and `perMs` of the operation that reaches it. A submission that
   * creates or reopens an operation first resizes each gate that it names, as `resizeGates` does.
   */
  width: number;
  /**
   * Makes it a rate. The claim that starts the operation *spends* its place, and the first sweep at or after `perMs` from
   * then frees it. That is the gate's `perMs` at the claim. Without this, the place is kept through backoffs and waits.
   * One name is always a rate, or never.
   */
  perMs?: number;
  /** A rate that every start must pass, and not only the first since it was accepted or reopened. These gates come last. */
  everyStart?: true;
}

/** Names a gate from outside its operations. */
export interface GateName {
  task: string;
  tenant: string;
  name: string;
}

/** A gate that is made narrower takes no place back. One that has no record is ignored. */
export type Resize = GateName & Pick<Gate, 'width' | 'perMs'>;

/** The gate that holds an operation, as it is now. */
export interface HoldingGate extends Pick<Gate, 'name' | 'width' | 'perMs'> {
  /** When the first of its spent places is due to be freed, if it has any. */
  freesAt?: number;
}
