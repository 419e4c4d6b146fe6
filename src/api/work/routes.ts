/** The routes for remote workers. Only the worker key opens them, and it opens no others. */
import { Readable } from 'node:stream';
import { RaincheckError } from '../../protocol/errors.js';
import { object, optional, requireShape, text, textThat } from '../../protocol/shape.js';
import { WORK_FILE_PATH, WORK_PATH } from '../../protocol/work.js';
import type { Exchange, Route, Routes } from '../http/exchange.js';
import { Upload } from '../http/upload.js';
import { Reservation } from '../quotas.js';
import { SANDBOX_HEADERS } from '../rest/download.js';
import { fileName, lease, mediaType, readWorkRequest, SEE_PROTOCOL } from './read.js';

const bytes = optional(textThat('a whole number of bytes', (value) => /^\d{1,15}$/.test(value)));
const PUT_QUERY = object({ lease, name: fileName, type: optional(mediaType) });
const GET_QUERY = object({ lease, url: text, start: bytes, end: bytes, size: bytes });

type PutQuery = { lease: string; name: string; type?: string };
type GetQuery = { lease: string; url: string; start?: string; end?: string; size?: string };

export const WORK_ROUTES: Routes = {
  [`POST ${WORK_PATH}`]: forWorkers(async (exchange) => {
    const { gateway, request, reply } = exchange;
    // Workers have memory of their own for bodies, so that no tenant's submits can cost them their leases.
    const upload = new Upload(request, new Reservation(gateway.quotas.reports), exchange.upload.expectContinue);
    try {
      const asked = readWorkRequest(await upload.read(gateway.quotas.largestReport));
      const answer = await gateway.remoteWorkers.answer(asked, (listener) => exchange.onHangUp(listener));
      reply.sendJson(JSON.stringify(answer));
    } finally {
      upload.reservation.release();
    }
  }),

  [`PUT ${WORK_FILE_PATH}`]: forWorkers(async (exchange) => {
    const { gateway, reply, upload } = exchange;
    const query = requireShape<PutQuery>(PUT_QUERY, { ...exchange.query }, 'query', SEE_PROTOCOL);
    const limit = gateway.options.maxFileBytes;
    const tooLarge = (): RaincheckError =>
      new RaincheckError('too_large', `The file is past the limit of ${limit} bytes. Split it, or raise --max-file.`);
    let body: Readable | undefined;
    try {
      const link = await gateway.remoteWorkers.files.put(query.lease, query, () => {
        body = upload.stream(limit, tooLarge, { exact: true });
        return body;
      });
      reply.sendJson(JSON.stringify(link));
    } finally {
      body?.destroy();
    }
  }),

  [`GET ${WORK_FILE_PATH}`]: forWorkers(async ({ gateway, query: given, request, reply }) => {
    const query = requireShape<GetQuery>(GET_QUERY, { ...given }, 'query', SEE_PROTOCOL);
    const [start, end, size] = [query.start, query.end, query.size].map((each) => (each ? Number(each) : undefined));
    const { length, chunks } = await gateway.remoteWorkers.files.read(query.lease, query.url, { start, end, size });
    Object.assign(reply.headers, SANDBOX_HEADERS, {
      'content-type': 'application/octet-stream',
      'content-length': length,
      'cache-control': 'no-store, no-transform',
    });
    if (request.method === 'HEAD') reply.sendEmpty();
    else await reply.sendStream(Readable.from(chunks, { objectMode: false }));
  }),
};

function forWorkers(route: Route): Route {
  return async (exchange: Exchange) => {
    exchange.gateway.access.requireWorker(exchange.request.headers);
    await route(exchange);
  };
}
