// A handler that follows the plan in its input, and records what each call of `ctx` gives it. See `workload/plans.ts`.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OperationFailed, TaskError } from 'raincheck';
import { insertRow, record } from './tasks.mjs';

export const followPlan =
  (version) =>
  async ({ n, plan }, ctx) => {
    const run = new Run(n, ctx);
    for (const part of plan) if (part.versions?.includes(version) ?? true) await run[part.kind](part);
    return { n, attempt: ctx.attempt, output: run.output, digest: run.digest };
  };

/** One attempt. It has a method for each kind of part. */
class Run {
  output = [];
  digest;

  constructor(n, ctx) {
    Object.assign(this, { n, ctx, about: { id: ctx.id, attempt: ctx.attempt } });
  }

  async step({ name, ms, emits = 0, throws, refuses, transacts, file }) {
    const { ctx, about } = this;
    const { id, attempt } = about;
    let tries = 0;
    const commit = () => ctx.transaction((db) => insertRow(db, { id: `${id}/${name}`, attempt }, () => attempt));
    const value = await ctx.step(name, async () => {
      record({ type: 'step', ...about, name, transacts });
      if (name === 'hour') ctx.signal.addEventListener('abort', () => record({ type: 'aborted', ...about }));
      const link = file && (await ctx.file('proof.txt', `${id} ${attempt}`));
      if (link) record({ type: 'file', ...about, step: name, url: link.url });
      await this.#emit(tokens(name, attempt, emits), ms);
      if (throws && attempt === 1 && ++tries === 1) throw new Error('Thrown on purpose.');
      if (refuses && attempt === 1) throw new TaskError('refused', 'Refused on purpose.');
      return transacts ? commit() : attempt;
    });
    this.output.push(...tokens(name, value, emits));
    this.#given('step', name, value);
  }

  /** Emits outside any step. Unless `varies`, every attempt emits the same. */
  async emit({ name, emits, ms, varies, throws }) {
    const { attempt } = this.about;
    const values = tokens(name, varies ? attempt : 0, emits);
    await this.#emit(values, ms);
    if (throws && attempt === 1) throw new Error('Thrown on purpose.');
    this.output.push(...values);
  }

  async sleep({ name, ms }) {
    await this.ctx.sleep(name, ms);
    this.#given('sleep', name, ms);
  }

  async signal({ name, ms }) {
    this.#given('signal', name, (await this.ctx.waitFor(name, { timeout: ms })) ?? null, ms);
  }

  async all({ parts }) {
    await Promise.all(parts.map((part) => this[part.kind](part)));
  }

  async race({ name, parts }) {
    this.#given('race', name, await Promise.race(parts.map((part) => this[part.kind](part).then(() => part.name))));
  }

  async call(part) {
    const [input] = this.#spawn(part, true);
    await this.#await(
      part,
      this.ctx.call(part.name, part.task, input).then((result) => [{ status: 'succeeded', result }]),
    );
  }

  async map(part) {
    const { name, task, concurrency, continues } = part;
    const options = { concurrency, onFailure: continues ? 'continue' : 'cancel' };
    const outcomeOf = (each) =>
      continues
        ? { status: each.status, result: each.result, code: each.error?.code }
        : { status: 'succeeded', result: each };
    const mapping = this.ctx.map(name, task, this.#spawn(part, true), options);
    await this.#await(
      part,
      mapping.then((all) => all.map(outcomeOf)),
    );
  }

  async submit(part) {
    const [input] = this.#spawn(part, false);
    this.#given('submit', part.name, (await this.ctx.submit(part.name, part.task, input)).id);
  }

  async upload() {
    const hash = createHash('sha256');
    for await (const chunk of await this.ctx.open(this.ctx.uploads.data)) hash.update(chunk);
    this.digest = hash.digest('hex');
  }

  #spawn({ name, task, inputs, endless }, awaited) {
    record({ type: 'spawn', of: this.n, name, task, count: inputs.length, awaited, endless });
    return inputs.map((input, index) => ({ ...input, n: `${this.n}/${name}/${index}` }));
  }

  async #await({ name }, outcomes) {
    try {
      this.#given('children', name, await outcomes);
    } catch (error) {
      if (!(error instanceof OperationFailed)) throw error;
      this.#given('failure', name, error.error.code);
      throw new TaskError('refused', 'A child failed.');
    }
  }

  /** Spreads the values over `ms`. */
  async #emit(values, ms) {
    const { ctx } = this;
    const pause = () => ms && sleep(ms / (values.length + 1), undefined, { signal: ctx.signal });
    for (const value of values) {
      await pause();
      ctx.emit(value);
    }
    await pause();
  }

  #given(kind, name, value, timeoutMs) {
    record({ type: 'given', ...this.about, kind, name, value, timeoutMs });
  }
}

const tokens = (name, attempt, count) => Array.from({ length: count }, (_, index) => `${name} ${attempt} ${index}`);
