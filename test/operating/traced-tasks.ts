/** With SPANS set, each process records its spans in that file, in batches as a real exporter would. */
import { appendFileSync } from 'node:fs';
import { trace } from '@opentelemetry/api';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { command, task } from 'raincheck';

const exporter = {
  export(spans, done) {
    for (const span of spans) {
      const line = {
        name: span.name,
        ...span.spanContext(),
        parent: span.parentSpanContext?.spanId,
        ...span.attributes,
        pid: process.pid,
      };
      appendFileSync(process.env.SPANS, `${JSON.stringify(line)}\n`);
    }
    done({ code: 0 });
  },
  async shutdown() {},
};
if (process.env.SPANS) new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }).register();

export const traced = task({
  name: 'traced',
  backoff: 1,
  async run({ fails = 0 }, ctx) {
    await Promise.resolve();
    if (ctx.attempt <= fails) throw new Error('It broke.');
    trace.getTracer('user').startSpan('query').end();
    return ctx.traceparent;
  },
});

export const shell = task({ name: 'shell', run: command('sh', ['-c', 'echo "\\"$TRACEPARENT\\""']) });

export const flow = task({
  name: 'flow',
  async run(_, ctx) {
    await ctx.step('charge', () => trace.getTracer('user').startSpan('bank').end());
    await ctx.waitFor('go');
    await ctx.call('one', traced, {});
    await ctx.map('many', traced, [{}, {}]);
    return ctx.submit('later', traced, {});
  },
});
