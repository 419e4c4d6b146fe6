export const drain = {
  name: 'drain',
  title: 'Drain of a backlog',
  describe: ({ backlog, connections }) =>
    `Drain of ${backlog.toLocaleString('en-US')} by a new worker, ${connections} at once: first start to last finish`,

  async run(system, { backlog }) {
    const ids = await system.fill(backlog);
    const elapsedMs = await system.drain(ids);
    if (!(elapsedMs > 0)) throw new Error('The drain was too short to time. Raise --backlog.');
    return (1000 * backlog) / elapsedMs;
  },
};
