/** What a tasks file imports. It is all that the package exports at run time, except for `createRaincheck`. */
export { OperationFailed, RaincheckError, SetupError } from '../protocol/errors.js';
export { outsideAttempt } from './current-attempt.js';
export { command, http } from './foreign/handlers.js';
export { hooks } from './hooks.js';
export { remote } from './remote.js';
export { RetryLater } from './retry-later.js';
export { task } from './task.js';
export { TaskError } from './task-error.js';
