/** Where an attempt's files are kept. Each attempt has its own folder, so a superseded one can touch no other's. */

export interface AttemptFolder {
  id: string;
  fence: string;
}

/** One file, as its operation records it. */
export interface StoredFile {
  token: string;
  name: string;
  type: string;
  size: number;
}

export function folderName({ id, fence }: AttemptFolder): string {
  return `${id}.${fence}`;
}

export function folderKey(store: string, attempt: AttemptFolder): string {
  return `${store}/${folderName(attempt)}`;
}

/** Undefined for a name that we did not make. */
export function parseFolder(name: string): AttemptFolder | undefined {
  const [, id, fence] = /^([0-9a-f-]{36})\.([a-z0-9-]+)$/i.exec(name) ?? [];
  return id && fence ? { id, fence } : undefined;
}

/** The last part of a file's URL: its name, as far as that is safe in a path, a shell and `curl -O`. */
export function urlName(name: string): string {
  return name
    .replace(/[^\w.-]+/g, '_')
    .slice(-100)
    .replace(/^[.-]/, '_');
}
