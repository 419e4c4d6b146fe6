/** The service behind a `createRaincheck` inside a handler: its own tasks and settings, on the worker's store. */

import { Lazy } from '../protocol/lazy.js';
import { storeAt } from '../store/open.js';
import type { Store } from '../store/store.js';
import type { Collected } from '../task/collect.js';
import type { Task } from '../task/task.js';
import type { CallStore, Host } from '../worker/host.js';
import { Service } from './service.js';
import type { CoreSettings } from './settings.js';
import { proxyStore } from './store-proxy.js';

type AcceptWithin = Store['acceptWithin'];

/** A handler may create a Raincheck in every attempt and never close it, so identical ones share one service. */
const opened = new WeakMap<Host, Map<string, { tasks: Task[]; service: Promise<Service> }>>();
const acceptors = new WeakMap<Host, Lazy<AcceptWithin>>();

/** The service opens no broker connection and starts no background work, since the worker already has both. */
export function nestedService(host: Host, collected: Collected, settings: CoreSettings): Promise<Service> {
  const { tasks } = collected;
  const services = opened.get(host) ?? new Map<string, { tasks: Task[]; service: Promise<Service> }>();
  opened.set(host, services);
  const key = JSON.stringify([settings, tasks.map(({ name }) => name)]);
  const known = services.get(key);
  if (known?.tasks.every((task, index) => task === tasks[index])) return known.service;

  const acceptWithin = host.acceptWithin ?? acceptorFor(host, settings, () => store);
  const store: Store = proxyStore(host.callStore as CallStore, acceptWithin);
  const service = Service.open(collected, settings, 'gateway', store);
  services.set(key, { tasks, service });
  service.catch(() => services.delete(key));
  return service;
}

/** A caller's transaction cannot be sent to the worker's process, so this process writes such a submit itself. */
function acceptorFor(host: Host, { store: url, namespace }: CoreSettings, proxy: () => Store): AcceptWithin {
  const kind = storeAt(url);
  if (typeof kind.transactor === 'string') return undefined;
  const open = async (): Promise<AcceptWithin> => {
    if (kind.acceptor) {
      // The proxy learns the store's id from the reply to any call.
      await proxy().ended([]);
      return kind.acceptor(namespace, proxy().id);
    }
    const own = await kind.open({ namespace });
    return own.acceptWithin?.bind(own);
  };
  return async (transaction, submission) => {
    const acceptor = acceptors.get(host) ?? new Lazy(open);
    acceptors.set(host, acceptor);
    return ((await acceptor.get()) as NonNullable<AcceptWithin>)(transaction, submission);
  };
}
