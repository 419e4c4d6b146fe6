/** The checks of an input, as jobs for a checker process. */
import { LazyJson } from '../../../protocol/json.js';
import {
  type CheckedInput,
  type CheckRequest,
  checkInput,
  fingerprintOf,
  type InputRules,
  rootOf,
  schemaMismatch,
  signalRules,
} from '../../../task/check-input.js';
import { faultInSamples } from '../../../task/validate.js';
import type { Job } from './job.js';

interface RemoteCheck extends CheckRequest {
  task: string;
  signal?: string;
  hasRules: boolean;
  text: string;
  numbersChecked: boolean;
  /** The full check ran out of memory or time, so only samples are checked, to find an error to report. */
  samplesOnly?: boolean;
}

export const CHECK_INPUT: Job<RemoteCheck, CheckedInput> = {
  name: 'input',
  async run(request, findTask) {
    const found = request.hasRules ? await findTask(request.task) : { name: request.task };
    const task: InputRules = request.signal === undefined ? found : signalRules(found, request.signal);
    const input = new LazyJson(request.text, request.numbersChecked);
    if (!request.samplesOnly) return checkInput(task, input, request);
    throw schemaMismatch(task, await faultInSamples(task.input, input.value, rootOf(task)));
  },
};

/** Uses plain `JSON.parse` with none of our limits, since an earlier release may have accepted the input. */
export const FINGERPRINT: Job<{ task: string; text: string }, string | undefined> = {
  name: 'fingerprint',
  run({ task, text }) {
    try {
      return fingerprintOf(task, JSON.parse(text));
    } catch {
      return undefined;
    }
  },
};
