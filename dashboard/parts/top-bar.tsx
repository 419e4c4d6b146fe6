import type { VNode } from 'preact';
import type { Stats } from '../../src/protocol/stats.js';
import { goTo, linkTo, type Route } from '../data/route.js';
import { sum } from '../data/series.js';
import { BASE, hasKey, signOut } from '../data/server.js';
import { clip, shortNumber } from '../text/format.js';
import { Button } from './button.js';
import { Icon, type IconName } from './icon.js';
import { switchTheme } from './theme.js';
import { showToast } from './toast.js';

export const SECTIONS: { page: string; title: string; icon: IconName; letter: string }[] = [
  { page: '', title: 'Overview', icon: 'overview', letter: 'h' },
  { page: 'operations', title: 'Operations', icon: 'operations', letter: 'o' },
  { page: 'trouble', title: 'Trouble', icon: 'alert', letter: 't' },
  { page: 'workers', title: 'Workers', icon: 'workers', letter: 'w' },
  { page: 'submit', title: 'Submit', icon: 'plus', letter: 's' },
];

export function Logo(): VNode {
  return <img class="logo" src={`${BASE}dashboard/icon.svg`} alt="" />;
}

export function TopBar({ route, stats, live }: { route: Route; stats?: Stats; live: boolean }): VNode {
  const current = SECTIONS.find(({ page }) => page === route.page)?.page ?? '';
  const deadLetters = sum(stats?.tasks.map(({ failed }) => failed) ?? []);
  return (
    <header class="top-bar">
      <a class="brand" href={linkTo('')} aria-label="Raincheck">
        <Logo />
        <span class="hide-md">Raincheck</span>
      </a>
      <nav aria-label="Sections">
        {SECTIONS.map(({ page, title, icon }) => (
          <a key={page} href={linkTo(page)} aria-current={page === current ? 'page' : undefined}>
            <Icon name={icon} />
            {title}
            {page === 'trouble' && deadLetters > 0 && (
              <span class="count-badge" title="Dead letters">
                {shortNumber(deadLetters)}
              </span>
            )}
          </a>
        ))}
      </nav>
      <Find tasks={stats?.tasks.map(({ task }) => task) ?? []} />
      <span class={`live-status ${live ? 'good' : 'bad'}`}>{live ? 'Live' : 'Not live'}</span>
      <Button look="quiet" icon="theme" label="Switch between light and dark" onPress={switchTheme} />
      {hasKey() && <Button look="quiet" icon="leave" label="Forget the key" onPress={signOut} />}
    </header>
  );
}

/** Takes an id, or anything with one in it such as a URL or a line of a log, or a part of a task's name. */
function Find({ tasks }: { tasks: string[] }): VNode {
  const find = (event: Event): void => {
    event.preventDefault();
    const box = document.getElementById('find') as HTMLInputElement;
    const text = box.value.trim().toLowerCase();
    if (text === '') return;
    const id = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/.exec(text)?.[0];
    const task =
      tasks.find((name) => name.toLowerCase() === text) ?? tasks.find((name) => name.toLowerCase().includes(text));
    if (id || task) {
      box.value = '';
      box.blur();
      goTo(id ? `operations/${id}` : `tasks/${task}`);
    } else {
      showToast(`"${clip(text, 60)}" is neither a task's name nor a whole operation id.`, 'bad');
    }
  };
  return (
    <search>
      <form class="find" onSubmit={find}>
        <Icon name="search" />
        <input id="find" aria-label="Find" placeholder="Find id or task" autocomplete="off" spellcheck={false} />
        <kbd class="hide-sm">/</kbd>
      </form>
    </search>
  );
}
