// Loaded into a new process. It lets the migration's statements run, says so, and then hangs before the COMMIT.
const { writeSync } = require('node:fs');
const Database = require('better-sqlite3');
const { Client } = require('pg');

const isMigration = (sql) => typeof sql === 'string' && /ALTER TABLE \S*operations/.test(sql);

function stall(isInTransaction) {
  writeSync(2, isInTransaction ? 'Stalled inside the migration.\n' : 'The migration ran outside a transaction.\n');
  if (isInTransaction) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

const { exec } = Database.prototype;
Database.prototype.exec = function (sql) {
  exec.call(this, sql);
  if (isMigration(sql)) stall(this.inTransaction);
  return this;
};

const { query } = Client.prototype;
Client.prototype.query = function (...args) {
  const answer = query.apply(this, args);
  return isMigration(args[0]) ? answer.then(() => stall(this.getTransactionStatus() === 'T')) : answer;
};
