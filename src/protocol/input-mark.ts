/**
 * Begins a stored input that holds more than what was sent. No caller's input can begin with it, since a number that would
 * become Infinity is refused. A process of c089dab would misread such an input, so storing one shuts those out.
 */
export const INPUT_MARK = '{"raincheck":1e999,';
