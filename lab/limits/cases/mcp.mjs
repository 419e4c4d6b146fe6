/** The limits of docs/mcp.md, over HTTP. */
import assert from 'node:assert/strict';
import { MB } from '../../rig.mjs';
import { unlessRefused } from '../server.mjs';

const HEADERS = { accept: 'application/json, text/event-stream', 'mcp-protocol-version': '2025-06-18' };

async function callTool(server, name, given, check) {
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } };
  const answer = await server.post('/mcp', call, HEADERS);
  if (answer.status >= 400) return unlessRefused(answer);
  const { result } =
    answer.body ??
    JSON.parse(
      answer.text
        .match(/^data: .*/gm)
        .at(-1)
        .slice(6),
    );
  if (result.isError) return result.content[0].text;
  await check(result);
}

async function readFile(server, size) {
  const link = (await server.outcome(await server.submit('one-file', { size }))).body;
  return callTool(server, '_raincheck_file', { url: link.url }, ({ content: [file] }) =>
    assert.equal((file.resource ?? file).text.length, size),
  );
}

export const MCP = {
  'mcp-text': {
    usual: 1000,
    most: 100_000,
    attempt: (server, size) =>
      callTool(server, 'long', { size }, ({ structuredContent, content: [{ text }] }) => {
        assert.equal(structuredContent.result.length, size);
        assert.ok(text.length >= Math.min(size, 100_000) && text.length < 100_500, `The text has ${text.length}.`);
      }),
  },
  'mcp-links': {
    usual: 5,
    most: 100,
    attempt: (server, size) =>
      callTool(server, 'many-files', { size }, ({ structuredContent, content }) =>
        assert.deepEqual(
          [structuredContent.result.length, content.filter(({ type }) => type === 'resource_link').length],
          [size, Math.min(size, 100)],
        ),
      ),
  },
  'mcp-file-bytes': { usual: 100_000, most: 5 * MB, refusal: /5242880|5 MB/, attempt: readFile },
  'mcp-upload-mb': {
    usual: 0.5,
    most: 9.9,
    refusal: /limit of 1\d{7} bytes/,
    attempt(server, size) {
      const text = 'x'.repeat(size * MB);
      return callTool(server, 'weigh', { _files: { file: { text } } }, ({ structuredContent }) =>
        assert.equal(structuredContent.result, text.length),
      );
    },
  },
};
