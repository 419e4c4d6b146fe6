import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  /** With the `value` of the button that closed it, or '' for Escape. */
  onClose: (answer: string) => void;
  children: ComponentChildren;
}

/** A modal dialog. The browser focuses its first button, traps the focus, and restores it on closing. */
export function Dialog({ title, onClose, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={({ currentTarget }) => onClose(currentTarget.returnValue)}>
      <form method="dialog">
        <h2>{title}</h2>
        {children}
      </form>
    </dialog>
  );
}
