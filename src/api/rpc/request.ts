import type { Job } from '../../operations/submit/checkers/job.js';

/** One call, as read from a JSON-RPC or XML-RPC body. Its `id` and each parameter are JSON text. */
export interface RpcRequest {
  /** Unset for a JSON-RPC notification, and in XML-RPC. */
  id?: string;
  /** Unset if the call is malformed. */
  method?: string;
  params: string[] | Record<string, string>;
}

export type RpcBatch<Request> = { isBatch: boolean; requests: Request[] };

/** Splits a body into calls. It runs in a checker process if the body is large. */
export type RpcReader<Request> = Job<{ body: Uint8Array; maxBytes: number }, RpcBatch<Request>>;
