/** Spans, through the OpenTelemetry API. With no SDK they record nothing, and a caller's `traceparent` passes through. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Attributes,
  type Context,
  context,
  isSpanContextValid,
  type ProxyTracerProvider,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';

export type { Span };

const TRACEPARENT = /^(?!ff)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const SDK_GLOBALS = Symbol.for('opentelemetry.js.api.1');
const FLUSH_MS = 500;

/** Like `startAttemptSpan`, it returns undefined if there is no trace. */
export function startSubmitSpan(task: string, traceparent: unknown): Span | undefined {
  if (traceparent === undefined && !hasSdk()) return undefined;
  const active = context.active();
  const sent = contextOf(traceparent);
  // Where the HTTP server is instrumented, its span is already a child of the caller's.
  const isWithin = !sent || trace.getSpanContext(sent)?.traceId === trace.getSpanContext(active)?.traceId;
  return start(`submit ${task}`, SpanKind.PRODUCER, isWithin ? active : sent, { 'raincheck.task': task });
}

export function endSubmitSpan(span: Span, accepting: Promise<{ operation: { id: string } }>): void {
  accepting.then(
    ({ operation }) => endSpan(span.setAttribute('raincheck.operation', operation.id)),
    (error: { code?: string }) => endSpan(span, error.code ?? 'internal'),
  );
}

export function startAttemptSpan(job: {
  task: string;
  id: string;
  attempt: number;
  traceparent?: string;
}): Span | undefined {
  if (job.traceparent === undefined && !hasSdk()) return undefined;
  const attributes = { 'raincheck.task': job.task, 'raincheck.operation': job.id, 'raincheck.attempt': job.attempt };
  return start(`run ${job.task}`, SpanKind.CONSUMER, contextOf(job.traceparent) ?? ROOT_CONTEXT, attributes);
}

/** Undefined if the attempt is not traced. */
export function startStepSpan(kind: string, name: string, attempt: Span | undefined): Span | undefined {
  const spanKind = kind === 'step' ? SpanKind.INTERNAL : SpanKind.PRODUCER;
  return (
    attempt && start(`${kind} ${name}`, spanKind, trace.setSpan(ROOT_CONTEXT, attempt), { 'raincheck.step': name })
  );
}

export function withSpan<Value>(span: Span | undefined, work: () => Value): Value {
  return span ? context.with(trace.setSpan(ROOT_CONTEXT, span), work) : work();
}

export function endSpan(span: Span, errorCode?: string): void {
  if (errorCode !== undefined) span.setAttribute('error.type', errorCode).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

export function traceparentOf(span: Span): string {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
}

/** For a process that is about to exit, since an SDK sends its spans in batches. */
export async function flushSpans(): Promise<void> {
  const provider = (trace.getTracerProvider() as ProxyTracerProvider).getDelegate() as { forceFlush?(): Promise<void> };
  await Promise.race([provider.forceFlush?.().catch(() => undefined), sleep(FLUSH_MS)]);
}

/** Every copy of version 1 of the API keeps what an SDK registers under this name. */
function hasSdk(): boolean {
  return SDK_GLOBALS in globalThis;
}

function start(name: string, kind: SpanKind, parent: Context, attributes: Attributes): Span | undefined {
  // Gets the tracer each time, since the SDK may be registered later, or through another copy of the API.
  const span = trace.getTracer('raincheck').startSpan(name, { kind, attributes }, parent);
  return isSpanContextValid(span.spanContext()) ? span : undefined;
}

/** Ignores a malformed `traceparent`, as W3C Trace Context requires. */
function contextOf(traceparent: unknown): Context | undefined {
  if (typeof traceparent !== 'string') return undefined;
  const [, traceId = '', spanId = '', flags = ''] = TRACEPARENT.exec(traceparent) ?? [];
  const remote = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
  return isSpanContextValid(remote) ? trace.setSpanContext(ROOT_CONTEXT, remote) : undefined;
}
