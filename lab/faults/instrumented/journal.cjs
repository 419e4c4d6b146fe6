// Each process writes its events synchronously, to a file of its own, so `kill -9` loses none.
const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');

/** In milliseconds. Every process on the machine shares this clock, and no fault moves it. */
const now = () => Math.round(Number(process.hrtime.bigint() / 1000n)) / 1000;

function openJournal(folder) {
  const file = openSync(join(folder, `${process.pid}-${Math.round(now())}.jsonl`), 'a');
  return { file, record: (event) => void writeSync(file, `${JSON.stringify({ ...event, at: now() })}\n`) };
}

module.exports = { now, openJournal };
