import type { Backend } from '../../backend/backend.js';
import { isUploadFence, uploadKey } from '../../files/layout.js';
import { CHILDREN_FILE } from '../../operations/submit/batches.js';
import { requireFiles } from '../../operations/submit/upload-folder.js';
import { decodeText } from '../../protocol/json.js';
import { linesOf } from '../../protocol/lines.js';
import type { Checked } from '../../steps/child-inputs.js';

/** Reads a batch's children, one at a time, from where an earlier attempt stopped. It opens nothing until the first is asked for. */
export class ChildrenFile {
  #line: Uint8Array | undefined;

  static async open(backend: Backend, id: string, offset: number, size: number): Promise<ChildrenFile> {
    const { store } = backend;
    const [record] = await store.get([id]);
    const key = uploadKey(store.id, record?.folders?.find(isUploadFence) ?? '', CHILDREN_FILE);
    return new ChildrenFile(linesOf(requireFiles(backend).read(key, { start: offset, end: size - 1 })));
  }

  private constructor(private readonly lines: AsyncGenerator<Uint8Array>) {}

  async peek(): Promise<Checked> {
    this.#line ??= (await this.lines.next()).value;
    if (!this.#line) throw new Error("The batch's file of inputs has been cut short.");
    return JSON.parse(decodeText(this.#line));
  }

  /** Moves past the child that `peek` gave, and returns how many bytes it took. */
  take(): number {
    const size = (this.#line as Uint8Array).length + 1;
    this.#line = undefined;
    return size;
  }

  async close(): Promise<void> {
    await this.lines.return(undefined);
  }
}
