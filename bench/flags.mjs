import { InvalidArgumentError, Option } from 'commander';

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

export function seconds(text) {
  if (!(Number(text) > 0 && Number(text) <= 3600)) throw new InvalidArgumentError('Give seconds, above 0 and to 3600.');
  return Number(text);
}
