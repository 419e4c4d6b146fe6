/** A script may have 200 locals in scope at once. This keeps all of a part's to itself, but for the functions named. */
export function exporting(names: string[], part: string): string {
  const body = names.reduce((text, name) => text.replace(`local function ${name}(`, `function ${name}(`), part);
  return `local ${names.join(', ')}\ndo${body}end`;
}
