/** Fastify with no queue behind it, which is the upper limit for the rate of submits. */
export function open() {
  const inputs = [];
  return { add: (input) => inputs.push(input) - 1, inputOf: (id) => inputs[id] };
}
