import { RaincheckError } from '../../protocol/errors.js';

export function unavailable(why: string): RaincheckError {
  return new RaincheckError('unavailable', `Redis is unavailable (${why.replace(/\.$/, '')}). Try again shortly.`);
}
