// Ships each .sql and .lua file twice: as it is, for people to read, and as a module, which the built code imports.
// Nothing is read from disk at run time, so a program that bundles the library has them all.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

const [src, dist] = ['../src/', '../dist/'].map((folder) => new URL(folder, import.meta.url));

for (const name of readdirSync(src, { recursive: true })) {
  if (/\.(sql|lua)$/.test(name)) {
    const text = readFileSync(new URL(name, src), 'utf8').replaceAll('\r\n', '\n');
    mkdirSync(new URL('.', new URL(name, dist)), { recursive: true });
    writeFileSync(new URL(name, dist), text);
    writeFileSync(new URL(`${name}.js`, dist), `export default ${JSON.stringify(text)};\n`);
  }
}

for (const name of readdirSync(new URL('store/', dist), { recursive: true })) {
  if (!name.endsWith('.js')) continue;
  const file = new URL(`store/${name}`, dist);
  writeFileSync(file, readFileSync(file, 'utf8').replace(/^(import .+\.(?:sql|lua))(['"];)$/gm, '$1.js$2'));
}
