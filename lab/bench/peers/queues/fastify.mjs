/** No queue at all: the ceiling for a submit. */
export function open() {
  const inputs = [];
  return { add: (input) => inputs.push(input) - 1, inputOf: (id) => inputs[id] };
}
