/** One line at the foot of a terminal, which is redrawn in place. Nothing is written if standard error is not a terminal. */

const ERASE_LINE = '\r\x1b[K';
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

export function hasStatusLine(): boolean {
  return process.stderr.isTTY === true && process.env.TERM !== 'dumb';
}

/** Wrapping is off so that the terminal clips the line. Only the terminal knows each character's width. */
export function drawStatusLine(text: string): void {
  if (hasStatusLine()) process.stderr.write(ERASE_LINE + WRAP_OFF + text + WRAP_ON);
}

export function eraseStatusLine(): void {
  if (hasStatusLine()) process.stderr.write(ERASE_LINE);
}
