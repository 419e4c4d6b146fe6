import bytes from 'bytes';

/** Bytes, from a number of them or from text such as "200mb". Undefined for anything else. */
export function parseSize(value: unknown): number | undefined {
  return /^\d+(\.\d+)? *([kmgt]?b)?$/i.test(String(value)) ? (bytes.parse(String(value)) ?? undefined) : undefined;
}

export function formatSize(size: number): string {
  return bytes.format(size, { unitSeparator: ' ' }) as string;
}
