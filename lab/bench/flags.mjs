import { Command, InvalidArgumentError, Option } from 'commander';

/** A command with the flags that `inTurns` and `sustainedRate` go by. */
export function commandWithTrials(name, defaults) {
  return new Command(name)
    .option('--rounds <n>', 'trials of each side of a comparison', count, defaults.rounds)
    .option('--seconds <s>', 'the measured part of an HTTP trial', seconds, defaults.seconds)
    .option('--warmup <s>', 'the load before that, which is not counted', seconds, defaults.warmup)
    .option('--connections <n>', 'HTTP connections, and attempts at once in the worker', count, 64);
}

/** A list of some of the `known` names, separated by commas. It comes out in their order. */
export function selection(flag, known) {
  return new Option(flag, `any of ${known.join(',')}`).default(known, 'all').argParser((text) => {
    const names = text.split(',');
    if (!names.every((name) => known.includes(name))) throw new InvalidArgumentError(`Choose from ${known.join(',')}.`);
    return known.filter((name) => names.includes(name));
  });
}

export function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, from 1.');
  return Number(text);
}

function seconds(text) {
  if (!(Number(text) > 0 && Number(text) <= 3600)) throw new InvalidArgumentError('Give seconds, above 0 and to 3600.');
  return Number(text);
}
