/**
 * Stops the programs that an attempt leaves running when it returns or throws. It first waits for the attempts that
 * were running at the same time. One of them may be using the program, or may be its real owner, since a queue such as
 * p-queue starts one caller's job from within another's.
 */
import type { SpawnedProgram } from '../../task/foreign/spawned.js';
import type { Run } from './run.js';

/** Time for a program to exit by itself, since a handler can read all of its output just before it exits. */
const EXIT_MS = 100;

interface Orphans {
  run: Run;
  programs: SpawnedProgram[];
  neighbours: Set<Run>;
}

export class OrphanedPrograms {
  readonly #pending = new Set<Orphans>();

  /** A detached program, such as a pool's browser, is meant to outlive the attempt, and is left running. */
  add(run: Run, programs: SpawnedProgram[], neighbours: Iterable<Run>): void {
    const attached = programs.filter(({ detached }) => !detached);
    if (attached.length > 0) this.#pending.add({ run, programs: attached, neighbours: new Set(neighbours) });
  }

  ended(run: Run): void {
    for (const orphans of this.#pending) {
      orphans.neighbours.delete(run);
      if (orphans.neighbours.size > 0) continue;
      this.#pending.delete(orphans);
      setTimeout(stop, EXIT_MS, orphans).unref();
    }
  }
}

function stop({ run, programs }: Orphans): void {
  for (const program of programs.filter((each) => each.owned?.has(each))) {
    void program.stop();
    run.resources.log.warn(
      { task: run.job.task, id: run.job.id, tenant: run.job.tenant, program: program.child.spawnfile },
      'Stopped a program that an attempt left running. Await it, or start it within outsideAttempt() to keep it.',
    );
  }
}
