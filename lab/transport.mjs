import { request } from 'node:http';

/** A transport for the rig's `apiAt`, for loads that are too heavy for `fetch` or that need their own `http.Agent`. */
export function overAgent(agent) {
  return (url, { method, headers, body, timeoutMs }) =>
    new Promise((resolve, reject) => {
      const sending = request(url, { agent, method, headers }, (answer) => {
        const chunks = [];
        answer.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        answer.on('end', () => resolve(answerOf(answer, Buffer.concat(chunks))));
      });
      const giveUp = () => {
        // The idle connections may be as dead as this one.
        for (const each of [sending, ...Object.values(agent.freeSockets).flat()]) each.destroy();
      };
      const timer = timeoutMs && setTimeout(giveUp, timeoutMs);
      sending.on('close', () => clearTimeout(timer)).on('error', reject);
      sending.end(body);
    });
}

function answerOf({ statusCode, headers }, bytes) {
  return { status: statusCode, headers: { get: (name) => headers[name] }, bytes, text: bytes.toString() };
}
