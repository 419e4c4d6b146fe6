/** The files that a task takes with each submit. */
import { invalid } from '../protocol/errors.js';
import { parseSize } from '../protocol/size.js';
import type { AnyTaskOptions } from './options.js';

export interface DeclaredUpload {
  maxBytes: number;
  optional: boolean;
}

export function uploadsOf({ uploads = {} }: Pick<AnyTaskOptions, 'uploads'>): Map<string, DeclaredUpload> {
  return new Map(
    Object.entries(uploads).map(([name, declared]) => {
      const { max, optional = false } = typeof declared === 'object' ? declared : { max: declared };
      return [name, { maxBytes: parseSize(max) as number, optional }];
    }),
  );
}

export function requireUploads(task: Pick<AnyTaskOptions, 'name' | 'uploads'>, received: string[] = []): void {
  if (!task.uploads) return;
  const [missing] = [...uploadsOf(task)].find(([name, { optional }]) => !optional && !received.includes(name)) ?? [];
  if (missing === undefined) return;
  const fix = `Send it as a part of a multipart/form-data submit (-F ${missing}=@FILE in curl, --file or "uploads" in Raincheck). A batch, a child, a schedule or an RPC call cannot carry one.`;
  throw invalid(`Task "${task.name}" needs the file "${missing}". ${fix}`);
}
