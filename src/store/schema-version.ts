import { SetupError } from '../protocol/errors.js';

/** What a process of c089dab is told once the store holds something that it would misread. SQLite's migration repeats it. */
export const TOO_OLD =
  'The store now uses features that are newer than this Raincheck knows. Upgrade Raincheck in this process';

/** Old code would misread a newer schema, and could damage it. */
export function refuseNewerSchema(found: number, known: number): void {
  if (found <= known) return;
  throw new SetupError(
    `The store's schema is version ${found}, which is newer than this Raincheck knows (${known}). ` +
      'Upgrade Raincheck, or choose another --store.',
  );
}
