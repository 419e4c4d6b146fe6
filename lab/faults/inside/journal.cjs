// Each process has a file of its own, and has written a line before it goes on. So `kill -9` loses nothing that happened.
const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');

/** In milliseconds. Every process of the machine reads the same one, and no fault moves it. */
const now = () => Math.round(Number(process.hrtime.bigint() / 1000n)) / 1000;

function openJournal(folder) {
  const file = openSync(join(folder, `${process.pid}-${Math.round(now())}.jsonl`), 'a');
  return { file, record: (event) => void writeSync(file, `${JSON.stringify({ ...event, at: now() })}\n`) };
}

module.exports = { now, openJournal };
