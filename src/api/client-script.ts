import { JAVASCRIPT, sendBuiltFile } from './dashboard/built-file.js';
import type { Exchange } from './http/exchange.js';

/** The client as one ES module, for pages with no bundler. It needs no key, because it contains no data. */
export function sendClientScript(exchange: Exchange): Promise<void> {
  return sendBuiltFile(exchange, 'browser/client.js', JAVASCRIPT);
}
