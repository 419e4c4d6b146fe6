/** The kinds of setting. A flag, a variable and an option of the library are all read from text by the same rules. */
import { DURATION_FORM, durationHint, parseDuration } from '../protocol/duration.js';
import { SetupError } from '../protocol/errors.js';
import { parseSize } from '../protocol/size.js';
import { quote, refuseUnknownNames } from '../protocol/suggest.js';

export interface Kind<Value> {
  /** Unset for a switch. */
  placeholder?: string;
  form: string;
  parse(text: string): Value | undefined;
  /** Extra advice for the error message, when `parse` has refused the text. */
  hint?(text: string): string;
}

interface Setting<Value> extends Kind<Value> {
  help: string;
  /** Where it is not the setting's name. */
  flag?: string;
  fallback?: string;
}

export type Settings = Record<string, Setting<unknown>>;

export type Values<Table extends Settings> = {
  [Name in keyof Table]: Table[Name] extends { fallback: string }
    ? NonNullable<ReturnType<Table[Name]['parse']>>
    : ReturnType<Table[Name]['parse']>;
};

export const within = (least: number, most: number, value: number | null | undefined): number | undefined =>
  typeof value === 'number' && value >= least && value <= most ? value : undefined;

export const text = (placeholder: string): Kind<string> => ({
  placeholder,
  form: 'not empty',
  parse: (value) => value || undefined,
});

export const list = (placeholder: string, what: string): Kind<string[]> => ({
  placeholder,
  form: `${what}, separated by commas`,
  parse: (value) => value.match(/[^\s,]+/g) ?? undefined,
});

export const count = (least: number, most: number): Kind<number> => ({
  placeholder: 'n',
  form: `a whole number from ${least} to ${most}`,
  parse: (value) => (/^\d+$/.test(value) ? within(least, most, Number(value)) : undefined),
});

/** In bytes. */
export const size = (most: string): Kind<number> => ({
  placeholder: 'size',
  form: `a size from 1b to ${most}, such as "512kb"`,
  parse: (value) => within(1, parseSize(most) as number, parseSize(value)),
});

/** In milliseconds. */
export const duration = (least: string, most = '24d'): Kind<number> => ({
  placeholder: 'duration',
  form: `${DURATION_FORM}, from ${least} to ${most}`,
  hint: durationHint,
  parse: (value) =>
    within(parseDuration(least) as number, parseDuration(most) as number, value === '0' ? 0 : parseDuration(value)),
});

export const toggle: Kind<boolean> & { fallback: string } = {
  form: 'true or false',
  parse: (value) => (/^(true|1|false|0)$/i.test(value) ? /^(true|1)$/i.test(value) : undefined),
  fallback: 'false',
};

/** `find` returns a setting's text, if it was given, and the name to use for it in an error message. */
export function readSettings<Table extends Settings>(
  table: Table,
  find: (name: string, setting: Setting<unknown>) => { given?: string; label: string },
): Values<Table> {
  const entries = Object.entries(table).map(([name, setting]) => {
    const { given = setting.fallback, label } = find(name, setting);
    if (given === undefined) return [name, undefined];
    const value = setting.parse(given.trim());
    if (value === undefined)
      throw new SetupError(
        `${label} must be ${setting.form}, not ${quote(given.trim())}.${setting.hint?.(given) ?? ''}`,
      );
    return [name, value];
  });
  return Object.fromEntries(entries) as Values<Table>;
}

/** Reads the options of a library function. `others` names the options that the function reads itself. */
export function readOptions<Table extends Settings>(
  table: Table,
  options: object,
  others: string[] = [],
): Values<Table> {
  refuseUnknownNames(options, [...others, ...Object.keys(table)], (message) => new SetupError(message));
  return readSettings(table, (name, { placeholder }) => {
    const value = (options as Record<string, unknown>)[name];
    const unit = typeof value === 'number' && placeholder === 'duration' ? 'ms' : '';
    return { given: value === undefined ? undefined : `${value}${unit}`, label: `The option "${name}"` };
  });
}
