import type { Values } from '../app/setting-kinds.js';
import type { STORE_SETTINGS } from '../app/settings.js';
import { storeAt } from '../store/open.js';

/** Opening a store migrates it. This does no more, so that it can be run with more rights than the servers have. */
export async function migrate({ store, namespace }: Values<typeof STORE_SETTINGS>): Promise<void> {
  await (await storeAt(store).open({ namespace })).close();
  process.stdout.write(`The schema of the namespace "${namespace}" is up to date.\n`);
}
