import { task } from 'raincheck';
import { z } from 'zod';

export { echo, greet, inspect } from './tasks.js';

const folder = z.object({
  name: z.string().min(1),
  get folders() {
    return z.array(folder).max(2).optional();
  },
});

export const count = task({
  name: 'count',
  input: z.object({ root: folder, kind: z.enum(['deep', 'flat']).default('flat') }),
  output: z.object({ folders: z.int() }),
  signals: { 'folder:add': folder },
  identity: (input) => input,
  order: { key: ({ root }) => root.name, mode: 'serial' },
  run: ({ root }) => ({ folders: root.folders?.length ?? 0 }),
});
