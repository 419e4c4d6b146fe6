import { RaincheckError, SetupError } from '../../protocol/errors.js';
import { script } from './script.js';
import type { ScriptRunner } from './script-runner.js';
import setUpLua from './set-up.lua';

const SET_UP = script('writes', setUpLua);

/** Creates the store if it is missing. It rejects if the server could not run every script to its end. */
export async function setUp(runner: ScriptRunner): Promise<void> {
  const { answer } = await runner.run<{ lacksLibraries?: true; forbidden?: string }>(SET_UP, {}).catch((error) => {
    throw error instanceof RaincheckError && error.cause instanceof SetupError ? error.cause : error;
  });
  if (answer.lacksLibraries) throw new Error('its Lua lacks struct or cmsgpack');
  if (answer.forbidden) throw new Error(`NOPERM this user may not run ${answer.forbidden}`);
}
