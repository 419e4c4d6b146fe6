/** A connection can die silently, so each try has a limit. */

/** Longer than a server holds a request, or waits for more of a body. */
const LIMIT_MS = 120_000;

export interface TryLimit {
  signal: AbortSignal;
  renew(): void;
  /** Called once the answer has been read, or the try has failed. */
  end(): void;
}

export function timeLimit(): TryLimit {
  const signal = AbortSignal.timeout(LIMIT_MS);
  // Node garbage-collects a timeout signal that has no listener, and it then never fires.
  signal.onabort = () => undefined;
  return {
    signal,
    renew: () => undefined,
    end() {
      signal.onabort = null;
    },
  };
}

/** For a long body. It counts from the last `renew`, and its end stops the sending of a body that was refused early. */
export function stallLimit(): TryLimit {
  const controller = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  return {
    signal: controller.signal,
    renew() {
      clearTimeout(timer);
      timer = setTimeout(() => controller.abort(new Error('it stalled')), LIMIT_MS);
    },
    end() {
      clearTimeout(timer);
      controller.abort();
    },
  };
}
