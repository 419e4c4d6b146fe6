const STORAGE_KEY = 'raincheck-theme';

const systemTheme = (): string => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? 'system';
}

/** Switching back to the system's theme goes back to following the system. */
export function switchTheme(): void {
  const next = (localStorage.getItem(STORAGE_KEY) ?? systemTheme()) === 'dark' ? 'light' : 'dark';
  if (next === systemTheme()) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, next);
  applyTheme();
}
