/**
 * Follows a page as its reader would, in an empty folder. A block whose first line names a file is saved as that file.
 * The test runs each other block in turn, and fails if it leaves one out. In a shell block, a comment on a line of its
 * own is what the commands must print, and "…" in it stands for anything.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parse } from 'dotenv';
import { expect, onTestFinished } from 'vitest';
import { blocksIn } from '../rig/docs.js';
import { ROOT, tempFolder, untilTestEnds } from '../rig/process.js';
import { NO_AWS_ACCOUNT } from '../rig/raincheck.js';
import { freePorts, startProgram } from '../services/program.js';

/** Text in the page, and what a reader would put in its place. */
type Replacements = Record<string, string>;

const FILE_NAME = /^(?:\/\/|#|<!--) (\w*\.\w+)(?: -->)?\n/;

/** Returns the project's folder, its two local addresses, and the calls that take the page's next block. */
export async function follow(page: string, replacements: Replacements = {}) {
  const [folder, [port, appPort]] = [tempFolder(), await freePorts(2)];
  const [url, appUrl] = [port, appPort].map((each) => `http://127.0.0.1:${each}`);
  const blocks = blocksIn(page).map(({ code }) => code);
  const local = { 'localhost:7246': `localhost:${port}`, 3000: `${appPort}`, '/path/to/raincheck': ROOT };
  function fillIn(code: string, more: Replacements = {}) {
    // If a placeholder changed in the page, a command could otherwise send a request to the host that it names.
    for (const text of Object.keys({ ...replacements, ...more })) expect(blocks.join('')).toContain(text);
    return replaceEach(code, { ...local, ...replacements, ...more });
  }

  const unread: string[] = [];
  for (const code of blocks) {
    const name = code.match(FILE_NAME)?.[1];
    if (name) writeFileSync(join(folder, name), fillIn(code));
    else unread.push(code);
  }
  onTestFinished(({ task }) => {
    if (task.result?.state !== 'fail') expect(unread, 'blocks that the test did not run').toEqual([]);
  });
  function next(more?: Replacements) {
    expect(unread, 'blocks left in the page').not.toEqual([]);
    return fillIn(unread.shift(), more);
  }

  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  const options = { cwd: folder, env: { ...shellEnv(folder), RAINCHECK_PORT: `${port}`, RAINCHECK_URL: url } };
  const terminal = startProgram('bash', ['--norc', '-e'], untilTestEnds, options);
  let commands = 0;

  return {
    folder,
    url,
    appUrl,
    dotEnv: () => parse(readFileSync(join(folder, '.env'))),
    /** The block's text, for one that is not run in a shell. */
    next,
    /** Runs the block in the reader's terminal, which keeps its variables. Resolves to what the block printed. */
    async run(more?: Replacements) {
      const [code, mark] = [next(more), `block ${++commands}`];
      terminal.stdin.write(`echo '<${mark}>'; {\n${code}} </dev/null; echo '</${mark}>'\n`);
      const [, output] = await terminal.printed(new RegExp(`<${mark}>\n(.*)</${mark}>`, 's'));
      expect(output).toMatch(promisedBy(code));
      return output;
    },
    /** Runs the block in a new terminal, where its last command goes on running. Resolves once that prints `ready`. */
    async start(ready: RegExp, more?: Replacements) {
      const code = next(more);
      const lines = code.split('\n').filter((line) => /^[^#]/.test(line));
      const last = `exec env ${lines.pop()}`;
      async function launch(script: string) {
        const program = startProgram('bash', ['--norc', '-ec', script], untilTestEnds, options);
        await program.printed(ready);
        return program;
      }
      const program = await launch([...lines, last].join('\n'));
      expect(program.output.stdout).toMatch(promisedBy(code));
      return { ...program, startAgain: () => launch(last) };
    },
  };
}

function replaceEach(code: string, replacements: Replacements) {
  const texts = new RegExp(Object.keys(replacements).map(escaped).join('|'), 'g');
  return code.replace(texts, (text) => replacements[text]);
}

/** Matches the block's comment lines in order, whatever the spacing. */
function promisedBy(code: string) {
  const lines = [...code.matchAll(/^# (.*)$/gm)].map(([, line]) => escaped(line).replaceAll(' ', '\\s*'));
  return new RegExp(lines.join('…').replaceAll('…', '.*'), 's');
}

const escaped = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');

/**
 * The user's own Raincheck, AWS, Postgres and proxy settings could point a command at a real server. Their start-up
 * files could put the real `pip` or `npm` before ours, and without `--norc` bash reads them when its input is a socket.
 */
function shellEnv(folder: string) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(RAINCHECK_|AWS_|PG|BASH_ENV)|_proxy$/i.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    ...NO_AWS_ACCOUNT,
    PATH: [join(ROOT, 'test/guides/bin'), process.env.PATH].join(delimiter),
    PYTHONPATH: join(folder, 'site-packages'),
  };
}
