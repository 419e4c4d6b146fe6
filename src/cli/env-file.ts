/** `--env-file`: loads environment variables from files. Variables that are already set take precedence. */
import type { Command } from 'commander';
import { DEFAULT_ENV_FILE, readEnvFile } from '../app/env-file.js';

/** The variables that this process was started with, before any file added to them. */
export const ORIGINAL_ENV: NodeJS.ProcessEnv = { ...process.env };

/** Adds the flag to a command, and loads the files before its action runs. */
export function addEnvFile(command: Command): void {
  command
    .option(
      '--env-file <file>',
      `a file of variables; of several, the later wins (default: ${DEFAULT_ENV_FILE}, if there is one)`,
      (file: string, earlier: string[] = []) => [...earlier, file],
    )
    .hook('preAction', () => {
      const files = namedEnvFiles(command)?.map((file) => readEnvFile(file)) ?? [readEnvFile()];
      for (const variables of files.reverse())
        for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
    });
}

export function namedEnvFiles(command: Command): string[] | undefined {
  const variable = ORIGINAL_ENV.RAINCHECK_ENV_FILE;
  return command.opts<{ envFile?: string[] }>().envFile ?? (variable ? [variable] : undefined);
}
