import { STATUS_CODES } from 'node:http';
import type { Report } from './report.js';

const NGINX_STATUSES: Record<number, string> = { 444: 'Closed Without Response', 499: 'Client Closed Request' };
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function formatCompact(count: number): string {
  return count.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
}

export function formatBytes(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), BYTE_UNITS.length - 1);
  return `${formatCount(rounded / 1000 ** power)} ${BYTE_UNITS[power]}`;
}

export function formatShare(part: number, whole: number): string {
  const percent = part === 0 ? 0 : (100 * part) / whole;
  return percent > 0 && percent < 0.1 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

export function formatDate(date: Date, parts: Intl.DateTimeFormatOptions): string {
  return date.toLocaleDateString('en-GB', { ...parts, timeZone: 'UTC' });
}

export function formatPeriod({ days }: Report): string {
  const ends = new Set([...days.slice(0, 1), ...days.slice(-1)]);
  return [...ends].map(({ day }) => formatDate(new Date(day), { dateStyle: 'long' })).join(' to ');
}

export function statusMeaning(status: number): string {
  return STATUS_CODES[status] ?? NGINX_STATUSES[status] ?? '';
}

/** What a reader needs in order to take the figures the right way. */
export function footnotes(report: Report): string[] {
  const notes = [
    'A visitor is a distinct client address, robots included. Days follow the clock of the server.',
    'Pages and referrers are counted without their query. Assets are styles, scripts, images and fonts.',
    'Referrers include the site itself, when one of its pages led to the request.',
    ...report.notes,
  ];
  if (report.approximate) notes.push('The log has too many different URLs to keep: the rankings may undercount.');
  return notes;
}
