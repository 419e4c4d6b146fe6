import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon, type IconName } from './icon.js';

interface Props {
  /** Until it settles, further presses are ignored. */
  onPress: () => unknown;
  icon?: IconName;
  look?: 'primary' | 'danger' | 'quiet';
  /** The accessible name and tooltip, for a button whose text is missing or not enough. */
  label?: string;
  children?: ComponentChildren;
}

export function Button({ onPress, icon, look, label, children }: Props): VNode {
  const [busy, setBusy] = useState(false);
  const press = async (): Promise<void> => {
    if (busy) return;
    setBusy(true);
    try {
      await onPress();
    } finally {
      setBusy(false);
    }
  };
  // `disabled` would drop the keyboard's focus.
  return (
    <button type="button" class={look} aria-label={label} title={label} aria-disabled={busy} onClick={press}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
