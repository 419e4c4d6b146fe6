import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/protocol/errors.js';
import { refreshAll } from '../data/poll.js';
import { codeOf, readStats, saveKey } from '../data/server.js';
import { Logo } from '../parts/top-bar.js';

export function KeyPrompt({ refusal: first }: { refusal?: Error }): VNode {
  const [refusal, setRefusal] = useState<unknown>(first);
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  const tryKey = async (event: Event): Promise<void> => {
    event.preventDefault();
    const key = box.current?.value.trim() ?? '';
    try {
      await readStats(key);
      saveKey(key);
      refreshAll();
    } catch (error) {
      setRefusal(error);
      box.current?.select();
    }
  };
  return (
    <main class="sign-in">
      <form class="panel form" onSubmit={tryKey}>
        <h1 class="brand">
          <Logo /> Raincheck
        </h1>
        <label>
          Admin key
          <input ref={box} type="password" required autocomplete="off" />
        </label>
        <p class="faint">
          It is the server's <code>RAINCHECK_ADMIN_KEY</code>, and is kept only until this tab is closed.
        </p>
        {refusal !== undefined && (
          <p class="refusal" role="alert">
            {codeOf(refusal) === 'unauthorized' ? 'That key is not known.' : messageOf(refusal)}
          </p>
        )}
        <button type="submit" class="primary">
          Open the dashboard
        </button>
      </form>
    </main>
  );
}
