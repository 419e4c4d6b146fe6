/** A submit whose files stream to their place before it is stored. */
import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { Backend } from '../../backend/backend.js';
import { isMediaType, LONGEST_FILE_NAME, newFileToken, type StoredFile } from '../../files/layout.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { decodeText, type Json, LazyJson, noInput, renameBody } from '../../protocol/json.js';
import { formatSize } from '../../protocol/size.js';
import { quote, suggest } from '../../protocol/suggest.js';
import type { Submission } from '../../store/store.js';
import { type StoredUploads, uploadsIn, withUploads } from '../../task/stored-input.js';
import { uploadsOf } from '../../task/uploads.js';
import type { Caller } from '../caller.js';
import type { SubmitOptions } from './submission.js';
import type { Accepted, Submitter, UploadDigests } from './submitter.js';
import { UploadFolder } from './upload-folder.js';

export const INPUT_PART = 'input';

/** The input, or one file. Its `fileName` and `type` are only ever text, whatever the caller put in them. */
export interface Part {
  name: string;
  fileName?: string;
  type?: string;
  data: AsyncIterable<Uint8Array>;
}

export interface SizeLimits {
  maxBodyBytes: number;
  maxFileBytes: number;
}

interface Received {
  input: Json;
  files: StoredUploads;
  digests: UploadDigests;
}

export class Uploads {
  constructor(
    private readonly backend: Backend,
    private readonly submitter: Submitter,
    private readonly limits: SizeLimits,
  ) {}

  /** The most that one submit holds in memory on its way to the files. */
  get bufferBytes(): number {
    return this.backend.files?.bufferBytes ?? 0;
  }

  /** The most bytes that each part of the task may have. */
  #limitsOf(caller: Caller, task: string): Map<string, number> {
    const { maxBodyBytes, maxFileBytes } = this.limits;
    const declared = [...uploadsOf(this.backend.catalog.findFor(caller, task).options)];
    const files = declared.map(([name, { maxBytes }]) => [name, Math.min(maxBytes, maxFileBytes)] as const);
    return new Map([...files, [INPUT_PART, maxBodyBytes]]);
  }

  /** `open` is called only once everything that needs no body has been checked. It is given each part's limit. */
  async submit(
    caller: Caller,
    task: string,
    options: SubmitOptions,
    open: (limits: Map<string, number>) => AsyncIterable<Part> | Part[],
  ): Promise<Accepted> {
    const { submitter } = this;
    await submitter.checkUnread(caller, task, options);
    return UploadFolder.with(this.backend, async (folder) => {
      let received: Received;
      try {
        const limits = this.#limitsOf(caller, task);
        received = await receive(task, open(limits), limits, folder);
      } catch (refusal) {
        return submitter.refuseUnread(caller, task, options, refusal);
      }
      const { input, files, digests } = received;
      if (Object.keys(files).length === 0) return submitter.submit(caller, task, input, options);
      const submission = await submitter.prepare(caller, task, input, options, { uploads: digests });
      submission.input = withUploads(submission.input, (await this.#earlierUploads(submission)) ?? files);
      return folder.accept(submission, (ready) => submitter.accept(ready));
    }).catch((error: unknown) => Promise.reject(renameBody(error, `The part "${INPUT_PART}"`)));
  }

  /** An operation that its identity reopens keeps its links, which its steps and children may hold. */
  async #earlierUploads({ id, ifExists }: Submission): Promise<StoredUploads | undefined> {
    const [earlier] = ifExists === 'reopen' ? await this.backend.store.get([id], { input: true }) : [];
    return earlier?.input === undefined ? undefined : uploadsIn(earlier.input);
  }
}

async function receive(
  task: string,
  parts: AsyncIterable<Part> | Part[],
  limits: Map<string, number>,
  folder: UploadFolder,
): Promise<Received> {
  const received: Received = { input: noInput(), files: {}, digests: {} };
  const seen = new Set<string>();
  for await (const part of parts) {
    const { name, fileName } = part;
    const limit = limits.get(name);
    if (limit === undefined) {
      const fix = `${suggest(name, [...limits.keys()])} Other fields go in the JSON of the part "${INPUT_PART}".`;
      throw invalid(`Task "${task}" takes no part ${quote(name)}. ${fix}`);
    }
    if (seen.has(name)) throw invalid(`The part "${name}" was sent twice. Send one file under each name.`);
    seen.add(name);
    if (name === INPUT_PART) {
      received.input = new LazyJson(decodeText(await buffer(checked(part, limit))));
      continue;
    }
    const hash = createHash('sha256');
    const size = await folder.put(
      name,
      checked(part, limit, (chunk) => hash.update(chunk)),
    );
    // This is what a browser sends for a file input that was left empty.
    if (size === 0 && fileName === '') continue;
    received.files[name] = await describe(part, size);
    received.digests[name] = hash.digest('hex');
  }
  return received;
}

async function* checked(
  { name, data }: Part,
  limit: number,
  see?: (chunk: Uint8Array) => void,
): AsyncIterable<Uint8Array> {
  let size = 0;
  for await (const chunk of data) {
    size += chunk.length;
    if (size > limit)
      throw new RaincheckError(
        'too_large',
        `The part "${name}" is past its limit of ${formatSize(limit)}. Send a smaller one.`,
      );
    see?.(chunk);
    yield chunk;
  }
}

/** Clients that do not know a file's type say that it is bytes or plain text, so its name is then a better guide. */
async function describe({ name: part, fileName, type }: Part, size: number): Promise<StoredFile> {
  const name = (fileName || part).slice(0, LONGEST_FILE_NAME);
  const given = type !== undefined && type.length <= LONGEST_FILE_NAME && isMediaType(type) ? type : undefined;
  const isVague = given === undefined || ['application/octet-stream', 'text/plain'].includes(given);
  const guessed = isVague && name.includes('.') && (await import('mime-types')).lookup(name);
  return { token: newFileToken(), name, type: guessed || (given ?? 'application/octet-stream'), size };
}
