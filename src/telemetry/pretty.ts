/** How a JSON log line looks on a terminal. */

const COLORS: Record<string, number> = { debug: 90, info: 32, warn: 33, error: 31 };

/** Users' text must not move the cursor, or pass for a line of the log. */
function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (char) => {
    return char === '\n' ? '\\n' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

/** A handler's fields can take the place of any of ours, and hold any JSON. */
function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

export function pretty(line: string, colors: boolean): string {
  const { time: _time, level, msg = '', pid: _pid, hostname: _hostname, detail, err, ...fields } = JSON.parse(line);
  const paint = (color: number | undefined, text: string): string =>
    colors ? `\x1b[${color ?? 0}m${text}\x1b[0m` : text;
  const pairs = Object.entries(fields).map(([name, value]) => {
    const bare = typeof value === 'string' && /^[\w.:/-]+$/.test(value);
    return escapeControls(` ${name}=${bare ? value : JSON.stringify(value)}`);
  });
  const traceLines = [detail, err?.stack ?? err].flatMap((trace) =>
    trace === undefined ? [] : asText(trace).split('\n'),
  );
  return [
    `${paint(90, new Date().toTimeString().slice(0, 8))} ${paint(COLORS[asText(level)], escapeControls(asText(level)).padEnd(5))} `,
    escapeControls(asText(msg)),
    paint(90, pairs.join('')),
    ...traceLines.map((traceLine) => `\n${paint(90, `    | ${escapeControls(traceLine)}`)}`),
    '\n',
  ].join('');
}
