/** An absolute http:// or https:// URL that Node can call, or nothing. */
export function parseHttpUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  for (const part of ['username', 'password'] as const) {
    try {
      decodeURIComponent(url[part]);
    } catch {
      // Node would throw at every call, so escape the "%" as a literal one.
      url[part] = url[part].replace(/%(?![2-7][\dA-F])/g, '%25');
    }
  }
  return url;
}
