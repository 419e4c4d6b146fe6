// Writes a CommonJS twin of each built module and its types. Node never loads these: it takes the ES modules, by the
// "module-sync" condition, even for `require`. They are for Jest, and for TypeScript projects that compile to CommonJS.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { transformSync } from '@swc/core';

const dist = new URL('../dist/', import.meta.url);
const OPTIONS = { swcrc: false, jsc: { target: 'esnext' }, module: { type: 'commonjs' }, isModule: true };
const OWN_IMPORT = /((?:from |import\(|require\()(["'])\.\.?\/[^"']+)\.js\2/g;

for (const name of readdirSync(dist, { recursive: true })) {
  const [, stem, extension] = /^(?!cli\b|dashboard\b|browser\b)(.+?)(\.js|\.d\.ts)$/.exec(name) ?? [];
  if (!stem) continue;
  const text = readFileSync(new URL(name, dist), 'utf8');
  const [twin, code] = extension === '.js' ? ['.cjs', transformSync(text, OPTIONS).code] : ['.d.cts', text];
  writeFileSync(new URL(stem + twin, dist), code.replace(OWN_IMPORT, '$1.cjs$2'));
}
