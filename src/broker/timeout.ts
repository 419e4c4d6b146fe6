/** Rejects if `request` has not settled in time. The request itself is not canceled. */
export function withTimeout<Answer>(ms: number, request: Promise<Answer>): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${ms / 1000} s`)), ms);
    request.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
