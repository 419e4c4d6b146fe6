const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // Forbids assigning strings as markup, so a bug in the dashboard cannot inject HTML.
  "require-trusted-types-for 'script'",
];

export const SECURITY_HEADERS = {
  'content-security-policy': CONTENT_POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
};

/** Links are relative, to work under any prefix. Redirecting to add or drop the slash could loop behind a proxy. */
export function pageAt(url: string): string {
  const folder = /^[^?]*\/(\?|$)/.test(url) ? '.' : 'dashboard';
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Raincheck</title>
    <link rel="icon" href="${folder}/icon.svg">
    <link rel="stylesheet" href="${folder}/app.css">
    <script type="module" src="${folder}/app.js"></script>
  </head>
  <body><noscript>The dashboard needs JavaScript.</noscript></body>
</html>
`;
}
