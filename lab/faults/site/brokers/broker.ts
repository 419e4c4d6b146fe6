import type { Defer } from '../../../../test/services/program.js';
import type { TcpProxy } from '../../../../test/services/proxy.js';
import type { FaultKind } from '../../fault.js';

export interface BrokerSite {
  url: string;
  /** Set if the gateways use a different URL from the workers. */
  gatewayUrl?: string;
  /** The proxy that the URL points to, if any. */
  link?: TcpProxy;
  /** The faults of its servers. Only one runs at a time. */
  faults: FaultKind[];
}

export type OpenBroker = (defer: Defer) => Promise<BrokerSite>;
