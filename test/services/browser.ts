import { once } from 'node:events';
import express from 'express';
import { chromium } from 'playwright-core';
import { type Defer, findProgram, PATH } from './program.js';

export const findChromium = () => findProgram('Chromium', 'chromium', PATH, 'apt-get install chromium');

export async function startBrowser(defer: Defer) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--no-proxy-server'] });
  defer(() => browser.close());
  return browser;
}

/** Serves a folder's files on a new port, and returns the origin. */
export async function servePages(folder: string, defer: Defer) {
  const server = express().use(express.static(folder)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
