import { SetupError } from '../../protocol/errors.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const SPACE = 0x20;
const LINE_FEED = 0x0a;
const [OPEN_ARRAY, CLOSE_ARRAY] = [0x5b, 0x5d];
const [OPEN_OBJECT, CLOSE_OBJECT] = [0x7b, 0x7d];
const BLANKS = new Set(Buffer.from(' \t\r\n'));

/**
 * Turns a JSON array into JSON Lines of the same size, in place, since a server takes a large batch only as lines. The
 * first `[` opens the array. Only the array's own brackets and commas are checked here. The server checks each item.
 */
export async function* arrayToLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const splitter = new Splitter();
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at++) chunk[at] = splitter.translate(chunk[at] as number);
    yield chunk;
  }
  if (!splitter.isClosed) throw new SetupError("The batch's array has no closing ]. Check that it is complete.");
}

class Splitter {
  isClosed = false;
  #depth = 0;
  #isInString = false;
  #isEscaped = false;
  #items = 0;
  #isInItem = false;

  translate(byte: number): number {
    if (this.#isInString) return this.#inString(byte);
    if (BLANKS.has(byte)) return SPACE;
    if (this.isClosed) {
      const fix = 'If it is JSON Lines, give it a name that ends in .jsonl.';
      throw new SetupError(`The batch goes on after the end of its array. ${fix}`);
    }
    if (this.#depth === 0) {
      if (byte === OPEN_ARRAY) this.#depth = 1;
      return SPACE;
    }
    if (this.#depth === 1 && (byte === COMMA || byte === CLOSE_ARRAY)) return this.#endItem(byte);
    if (this.#depth === 1 && byte === CLOSE_OBJECT) throw this.#fault('has a } that closes nothing');
    this.#isInItem = true;
    if (byte === QUOTE) this.#isInString = true;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) this.#depth++;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) this.#depth--;
    return byte;
  }

  #inString(byte: number): number {
    this.#isInString = this.#isEscaped || byte !== QUOTE;
    this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
    return byte;
  }

  #endItem(byte: number): number {
    if (!this.#isInItem && (byte === COMMA || this.#items > 0)) throw this.#fault('is missing, beside a stray comma');
    this.#items++;
    this.#isInItem = false;
    this.isClosed = byte === CLOSE_ARRAY;
    return LINE_FEED;
  }

  #fault(cause: string): SetupError {
    return new SetupError(`Input ${this.#items + 1} of the batch ${cause}. Correct the JSON.`);
  }
}
