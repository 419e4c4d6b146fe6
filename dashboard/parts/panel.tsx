/** The layout components that pages are made of. */
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Polled } from '../data/poll.js';
import { clip } from '../text/format.js';
import { Icon, type IconName } from './icon.js';

interface Titled {
  title: string;
  /** Goes beside the title. */
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Heading({ title, note, actions, children }: Titled): VNode {
  useLayoutEffect(() => {
    document.title = `${title} · Raincheck`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        <div class="title">
          <h1>{title}</h1>
          {note}
        </div>
        {children}
      </div>
      <div class="actions">{actions}</div>
    </header>
  );
}

export function Panel({ title, note, actions, children }: Titled): VNode {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="faint">{note}</span>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Titled & { icon: IconName }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        <p>{children}</p>
      </div>
    </div>
  );
}

export function EmptyPanel(props: Titled & { icon: IconName }): VNode {
  return (
    <div class="panel">
      <Empty {...props} />
    </div>
  );
}

export function Loading(): VNode {
  return <p class="loading">Loading…</p>;
}

/** Shows what was last read, and says so if the latest read failed. */
export function Loaded<Value>(props: { from: Polled<Value>; children: (value: Value) => ComponentChildren }): VNode {
  const { value, error } = props.from;
  return (
    <>
      {error && <p class="refusal read-failure">{clip(error.message)}</p>}
      {value === undefined ? !error && <Loading /> : props.children(value)}
    </>
  );
}
