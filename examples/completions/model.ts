/** Calls the stand-in for a model. To use a real one, put its SDK's streaming call here. */
import { RetryLater } from 'raincheck';

/** Throws if the answer breaks off, since its HTTP body is then incomplete. */
export async function* generate(prompt: string, signal: AbortSignal): AsyncGenerator<string> {
  const url = process.env.STAND_IN_URL;
  if (!url) throw new Error('STAND_IN_URL is not set. Start this example with "node examples/completions/server.mjs".');

  const { status, headers, body } = await fetch(url, { method: 'POST', body: prompt, signal });
  if (status !== 200 || !body) {
    await body?.cancel();
    if (status === 429) throw new RetryLater(`${Number(headers.get('retry-after')) || 1}s`);
    throw new Error(`The stand-in model answered ${status}.`);
  }
  yield* body.pipeThrough(new TextDecoderStream());
}
