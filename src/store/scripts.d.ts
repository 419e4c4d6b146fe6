/**
 * A `.sql` or `.lua` file is imported as its text. The build makes a module of each, so that a bundler finds it like
 * any other, and `vitest.config.ts` does the same for tests.
 */
declare module '*.sql' {
  const text: string;
  export default text;
}

declare module '*.lua' {
  const text: string;
  export default text;
}
