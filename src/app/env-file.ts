/** Reads `.env` files. They hold keys, so one that might be misread is refused, and no message shows a value. */
import { lstatSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf, SetupError } from '../protocol/errors.js';

export const DEFAULT_ENV_FILE = '.env';

/** Matches `RAINCHECK_…`, except inside a longer name such as `VITE_RAINCHECK_URL`, or after a `$`. */
const OUR_NAME = /(?<![_$]|\$\{)RAINCHECK_\w+/gi;
const ASSIGNMENT = /^\s*(?:export\s+)?(RAINCHECK_[A-Z\d_]+)(?:\s*=|:\s)(.*)$/s;
const COMMENT = /(?:^|\s)#.*/s;
const EXPANSION = /\$[{(]|(?:^|[:,])\$[A-Za-z_]/;
const SETS_KEYS = /^[^#\n]*RAINCHECK_(?:KEYS|ADMIN_KEY)\b/im;

/** Reads the file at `path` or, with no path, `./.env` if it exists. */
export function readEnvFile(path?: string): Record<string, string> {
  return parseEnvFile(readText(path), path ?? DEFAULT_ENV_FILE);
}

export function parseEnvFile(text: string, path: string): Record<string, string> {
  if (text.includes('\0')) {
    throw new SetupError(
      `${path} is not UTF-8 text. Windows PowerShell writes UTF-16 with ">" and ">>". Save the file as UTF-8.`,
    );
  }
  const variables = parse(text);
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const fault = faultIn(line, variables);
    if (fault) throw new SetupError(`Line ${index + 1} of ${path} ${fault}`);
  }
  return variables;
}

/** True if `./.env` names keys outside its comments, however it is encoded or written. */
export function envFileHasKeys(): boolean {
  return SETS_KEYS.test(readText().replaceAll('\0', '').replaceAll('\r', '\n'));
}

function readText(path?: string): string {
  const file = path ?? DEFAULT_ENV_FILE;
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    // A folder named .env is a Python virtual environment, and is ignored. A broken symlink is an error.
    const { code } = error as NodeJS.ErrnoException;
    const isAbsent = code === 'EISDIR' || (code === 'ENOENT' && !lstatSync(file, { throwIfNoEntry: false }));
    if (path === undefined && isAbsent) return '';
    throw new SetupError(`Cannot read ${file} (${messageOf(error)}), which may hold keys. Check its path and rights.`);
  }
}

/** dotenv silently skips bad lines. Other programs share the file, so only Raincheck's lines are checked. */
function faultIn(line: string, variables: Record<string, string>): string | undefined {
  const names = line.replace(COMMENT, '').match(OUR_NAME) ?? [];
  const [, name, written = ''] = ASSIGNMENT.exec(line) ?? [];
  if (name === undefined) {
    const meant = names[0]?.toUpperCase();
    return meant && `names a Raincheck variable, but does not set it. Begin a line with ${nameToShow(meant)}=`;
  }
  const value = variables[name];
  if (value === undefined) return `is inside a quote that an earlier line opened, so ${name} is not set. Close it.`;
  if (value.includes('\uFFFD')) return `has a character in ${name} that is not UTF-8. Save the file as UTF-8.`;
  if (/RAINCHECK_[A-Z_]+=/.test(value)) return `has another variable in the value of ${name}. Give each its own line.`;
  const quote = /^\s*(['"`])/.exec(written)?.[1];
  if (quote && value.startsWith(quote)) return `has a quote that is not closed at the end of ${name}. Close it.`;
  if (!quote && written.replace(/\s#.*/s, '').includes('#'))
    return `has a "#" that may be part of ${name} or begin a comment. Quote the value, or put a space before the "#".`;
  if (quote !== "'" && EXPANSION.test(value))
    return `has a "$" in ${name}, and nothing is expanded. Write the value out, or keep the "$" with single quotes.`;
  return undefined;
}

/** If the "=" is missing, the name may have a secret key joined to it, which must not be shown. */
function nameToShow(name: string): string {
  return /^RAINCHECK_(?:KEYS|ADMIN_KEY|WORKER_KEY|KEY|WEBHOOK_SECRET)/.exec(name)?.[0] ?? name;
}
