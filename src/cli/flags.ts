/** Exposes each setting as a flag and an environment variable: `maxBody` is `--max-body` and `RAINCHECK_MAX_BODY`. */
import { type Command, Option } from 'commander';
import { readSettings, type Settings, type Values } from '../app/setting-kinds.js';

export const flagOf = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Adds the flags to a command. Returns a function that reads their values after parsing. */
export function addFlags<Table extends Settings>(command: Command, table: Table): () => Values<Table> {
  const typed = new Map<string, string>();
  for (const [name, { placeholder, help, fallback, flag = flagOf(name) }] of Object.entries(table)) {
    const described = placeholder && fallback ? `${help} (default: ${fallback})` : help;
    command.addOption(new Option(placeholder ? `--${flag} <${placeholder}>` : `--${flag}`, described));
    command.on(`option:${flag}`, (value: string | undefined) => typed.set(name, value ?? 'true'));
  }
  command.addHelpText('after', '\nEach flag is also a variable, such as RAINCHECK_STORE for --store.');
  return () =>
    readSettings(table, (name, { flag = flagOf(name) }) => {
      if (typed.has(name)) return { given: typed.get(name), label: `--${flag}` };
      const variable = `RAINCHECK_${flagOf(name).toUpperCase().replaceAll('-', '_')}`;
      // Kubernetes sets RAINCHECK_PORT=tcp://… beside a service named raincheck, and likewise for raincheck-grpc.
      const isServiceLink = variable.endsWith('_PORT') && process.env[variable]?.startsWith('tcp://');
      return { given: (!isServiceLink && process.env[variable]) || undefined, label: variable };
    });
}
