const FIRST_PROBE_MS = 250;
const RAREST_PROBE_MS = 2000;

/**
 * Decides when a worker with free slots should ask for an extra notice (a probe). It does so when none of a task's
 * notices has been offered or taken for a while, since they may be lost, or stuck with a worker that is full.
 */
export class Stall {
  #offered = -1;
  #taken = -1;
  #since = Number.POSITIVE_INFINITY;
  #probes = 0;

  get probeAt(): number {
    return this.#since + Math.min(RAREST_PROBE_MS, FIRST_PROBE_MS * 2 ** this.#probes);
  }

  observe({ offered, taken }: { offered: number; taken: number }, probed: boolean, now: number): void {
    if (offered === this.#offered && taken === this.#taken) return;
    this.#probes = taken === this.#taken ? this.#probes + Number(probed) : 0;
    this.#offered = offered;
    this.#taken = taken;
    this.#since = now;
  }
}
