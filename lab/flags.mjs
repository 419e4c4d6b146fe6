/** Flag parsing that the lab's commands share. */
import { Command, InvalidArgumentError, Option } from 'commander';

/** Returns a parser for a numeric flag. `advice` is the error message for a value that fails `isValid`. */
export const numberWhere = (isValid, advice) => (text) => {
  if (text.trim() !== '' && isValid(Number(text))) return Number(text);
  throw new InvalidArgumentError(advice);
};

export const wholeFrom = (least) =>
  numberWhere((n) => Number.isSafeInteger(n) && n >= least, `Give a whole number from ${least}.`);

export const wholesFrom = (least) => (text) => text.split(',').map(wholeFrom(least));

/** A command with the flags that `inTurns` and `sustainedRate` read. */
export function commandWithTrials(name, defaults) {
  const seconds = numberWhere((n) => n > 0 && n <= 3600, 'Give seconds, above 0 and to 3600.');
  return new Command(name)
    .option('--rounds <n>', 'trials of each side of a comparison', wholeFrom(1), defaults.rounds)
    .option('--seconds <s>', 'the measured part of an HTTP trial', seconds, defaults.seconds)
    .option('--warmup <s>', 'the load before that, which is not counted', seconds, defaults.warmup)
    .option('--connections <n>', 'HTTP connections, and attempts at once in the worker', wholeFrom(1), 64);
}

/** A flag that lists some of the `known` names, separated by commas. Its value keeps the order of `known`. */
export function selection(flag, known) {
  return new Option(flag, `any of ${known.join(',')}`).default(known, 'all').argParser((text) => {
    const names = text.split(',');
    if (!names.every((name) => known.includes(name))) throw new InvalidArgumentError(`Choose from ${known.join(',')}.`);
    return known.filter((name) => names.includes(name));
  });
}
