/** Numbers and times as people read them. */

const WHOLE = new Intl.NumberFormat('en');
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const STAMP = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });

export const fullNumber = (number: number): string => WHOLE.format(number);
export const shortNumber = (number: number): string => SHORT.format(number >= 10 ? Math.round(number) : number);
export const clockTime = (time: number): string => CLOCK.format(time);
export const dateAndTime = (iso: string): string => STAMP.format(new Date(iso));

export function counted(number: number, noun: string): string {
  return `${fullNumber(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** A duration in its two largest units. */
export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(Math.max(0, ms))}ms`;
  if (ms < 9950) return `${Math.round(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  const units = [`${days}d`, `${hours % 24}h`, `${minutes % 60}m`, `${seconds % 60}s`];
  const isSome = (unit: string): boolean => !unit.startsWith('0');
  return units.slice(units.findIndex(isSome)).slice(0, 2).filter(isSome).join(' ');
}

export function fromNow(aheadMs: number): string {
  const ms = Math.round(Math.abs(aheadMs) / 1000) * 1000;
  if (ms <= 1000) return 'now';
  return aheadMs > 0 ? `in ${duration(ms)}` : `${duration(ms)} ago`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${Math.round((bytes / 1000 ** power) * 10) / 10} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** Users' text can be of any length, and laying out megabytes of it would freeze the page. */
export function clip(text: string, most = 300): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** Ids begin with the time, so it is their end that tells them apart. */
export const shortId = (id: string): string => id.slice(-8);
