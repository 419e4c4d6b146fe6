// Loaded into every thread of every gateway, worker and handler process.
const { openSync, readSync } = require('node:fs');
const { isMainThread } = require('node:worker_threads');
const { now, openJournal } = require('./journal.cjs');

const TICK_MS = 25;
const STALL_MS = 100;

/** `Date` reads its offset from the file on every call, so all processes that use the file see a jump together. */
function shiftDate(path) {
  const file = openSync(path);
  const shift = new Float64Array(1);
  const realNow = Date.now;
  Date.now = () => {
    readSync(file, shift, 0, shift.byteLength, 0);
    return realNow() + shift[0];
  };
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [Date.now()], target),
  });
}

/** The checker excuses a frozen worker. Load can freeze one as a fault does, so each worker records its own stalls. */
function recordStalls(folder) {
  const { record } = openJournal(folder);
  let last = now();
  setInterval(() => {
    if (now() - last > STALL_MS) record({ type: 'stall', pid: process.pid, from: last });
    last = now();
  }, TICK_MS).unref();
}

shiftDate(process.env.FAULTS_CLOCK);
if (isMainThread && process.argv[2] === 'work') recordStalls(process.env.FAULTS_HISTORY);
