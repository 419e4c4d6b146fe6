// Bundles the client into the one ES module that `GET /client.js` serves.
import { fileURLToPath } from 'node:url';
import { build } from 'vite';

await build({
  root: fileURLToPath(new URL('..', import.meta.url)),
  configFile: false,
  logLevel: 'warn',
  build: {
    outDir: 'dist/browser',
    emptyOutDir: false,
    // Vite's library mode would leave an ES module's white space in.
    rolldownOptions: {
      input: 'src/client/index.ts',
      preserveEntrySignatures: 'strict',
      output: { entryFileNames: 'client.js' },
    },
  },
});
