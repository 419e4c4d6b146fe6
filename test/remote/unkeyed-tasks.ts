/** A worker's file that has lost the `order` of the gateway's task "ordered". */
import { task } from 'raincheck';

export const ordered = task({ name: 'ordered', run: () => null });
export const parent = task({ name: 'parent', run: (_, ctx) => ctx.submit('child', ordered) });
