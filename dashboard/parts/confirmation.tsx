import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog } from './dialog.js';

interface Confirmation {
  title: string;
  text: string;
  yes: string;
  danger: boolean;
}

type Asked = Confirmation & { resolve: (agreed: boolean) => void };

let show: (asked: Asked) => void;

export function askToConfirm(question: Confirmation): Promise<boolean> {
  return new Promise((resolve) => show({ ...question, resolve }));
}

export function Confirmations(): VNode | null {
  const [asked, setAsked] = useState<Asked>();
  show = setAsked;
  if (!asked) return null;
  const close = (answer: string): void => {
    setAsked(undefined);
    asked.resolve(answer === 'yes');
  };
  return (
    <Dialog title={asked.title} onClose={close}>
      <p>{asked.text}</p>
      <div class="actions">
        <button type="submit">Go back</button>
        <button type="submit" value="yes" class={asked.danger ? 'primary danger' : 'primary'}>
          {asked.yes}
        </button>
      </div>
    </Dialog>
  );
}
