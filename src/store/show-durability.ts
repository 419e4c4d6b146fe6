import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Durability, DurabilityReport } from './durability.js';

/** Shows a store's durability in the metrics, and each change of it in the log. */
export function showDurability(durability: Durability | undefined, log: Log, metrics: Metrics): void {
  let shown: DurabilityReport = { replicas: 0, unsynced: false, remarks: [] };
  metrics.gauge('store_replicas', "The store's connected replicas that writes wait for.", () => shown.replicas);
  metrics.gauge('store_unsynced', "1 if the store's server is known to answer before it has synced.", () =>
    Number(shown.unsynced),
  );
  metrics.gauge('store_unsafe', "1 while submits are refused, because of the server's settings.", () =>
    Number(shown.refusal !== undefined),
  );

  durability?.watch((report) => {
    if (report.refusal !== shown.refusal) {
      if (report.refusal) log.error(`Submits are refused. ${report.refusal}`);
      else log.info("The store's settings are safe again, and submits are accepted.");
    }
    for (const { level, text } of report.remarks) {
      if (!shown.remarks.some((earlier) => earlier.text === text)) log[level](text);
    }
    shown = report;
  });
}
