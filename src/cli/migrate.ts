import type { Values } from '../app/setting-kinds.js';
import type { STORE_SETTINGS } from '../app/settings.js';
import { storeAt } from '../store/open.js';

/** Opening a store migrates it. This command does nothing else, so it can run with more rights than the servers. */
export async function migrate({ store, namespace }: Values<typeof STORE_SETTINGS>): Promise<void> {
  await (await storeAt(store).open({ namespace })).close();
  process.stdout.write(`The schema of the namespace "${namespace}" is up to date.\n`);
}
