import { readFileSync } from 'node:fs';
import { SetupError } from './errors.js';

/** The parameters of a server's URL that name PEM files for TLS. */
export const PEM_FILES: readonly string[] = ['ca', 'cert', 'key'];

export function readPemFiles(server: string, parameters: Record<string, string>): Record<string, Buffer> {
  const files = Object.entries(parameters).filter(([name]) => PEM_FILES.includes(name));
  return Object.fromEntries(files.map(([name, path]) => [name, readPem(server, name, path)]));
}

/** Reads the file that a URL's parameter names. The error omits the value, which may be the key itself by mistake. */
export function readPem(server: string, name: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SetupError(`Cannot read the ${server} URL's ${name} (${code}). Give the path of a PEM file.`);
  }
}
