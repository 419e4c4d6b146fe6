import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { createTestRaincheck } from 'raincheck/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { addContacts } from './contacts.js';
import * as tasks from './tasks.js';

vi.mock('./contacts.js', { spy: true });

async function open(options = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'import-'));
  const raincheck = await createTestRaincheck({ tasks, store: `sqlite:${join(folder, 'store.db')}`, ...options });
  const db = new Database(join(folder, 'store.db'));
  addContacts(db, 'nobody', []);
  onTestFinished(async () => {
    db.close();
    await raincheck.close();
    rmSync(folder, { recursive: true });
    vi.unstubAllEnvs();
  });
  let uploads = 0;
  async function upload(csv, partBytes = 0) {
    vi.stubEnv('IMPORT_PART_BYTES', String(partBytes));
    const tenant = `tenant-${uploads++}`;
    const { rejectedRows, ...result } = await raincheck.run(tasks.importContacts, {}, { tenant, uploads: { csv } });
    const contacts = db.prepare('SELECT email, name, note FROM contacts WHERE tenant = ? ORDER BY email').all(tenant);
    return { ...result, contacts, download: rejectedRows ? String(await raincheck.file(rejectedRows)) : '' };
  }
  return { upload, raincheck, count: () => db.prepare('SELECT count(*) FROM contacts').pluck().get() };
}

it('imports the sample, and gives back the rejected rows in a form that it reads again', async () => {
  const { upload } = await open();
  const result = await upload(readFileSync(new URL('public/sample.csv', import.meta.url)));
  expect(result).toEqual({
    imported: 3,
    rejected: 2,
    ignoredColumns: ['Team'],
    contacts: [
      { email: 'one@example.com', name: 'Sample One', note: '' },
      { email: 'three@example.com', name: 'Sample Thrée', note: '' },
      { email: 'two@example.com', name: 'Sample; Two', note: 'Said "call me"\non two lines' },
    ],
    download:
      '\uFEFF"row";"reason";"Name";"Email";"Note";"Team"\r\n' +
      `"5";"The email is not an address such as name@example.com.";"Sample Four";"four at example.com";"'=1+1";"Blue"\r\n` +
      '"6";"The name is empty.";;"five@example.com";;"Blue"\r\n',
  });
  expect(await upload(result.download.replace(' at ', '@'))).toMatchObject({ imported: 1, rejected: 1 });
});

const text = fc.string({ unit: fc.constantFrom(...'a,;\t"\n =é😀'), maxLength: 8 }).map((written) => written.trim());
const sheet = fc.array(fc.option(fc.record({ hasEmail: fc.boolean(), name: text, note: text }), { nil: 'blank' }), {
  maxLength: 8,
});
const habits = fc.record({
  mark: fc.constantFrom('', '\uFEFF'),
  separator: fc.constantFrom(',', ';', '\t'),
  namesSeparator: fc.boolean(),
  lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
  endsLastLine: fc.boolean(),
  quotesAll: fc.boolean(),
  padsBlankRows: fc.boolean(),
  header: fc.shuffledSubarray([' EMAIL', 'Name\u00a0', 'note'], { minLength: 3 }),
});

function save(rows, { mark, separator, namesSeparator, lineEnd, endsLastLine, quotesAll, padsBlankRows, header }) {
  const cell = (value) =>
    quotesAll || /["\n]/.test(value) || value.includes(separator)
      ? `"${value.replaceAll('"', '""').replaceAll('\n', lineEnd)}"`
      : value;
  const cellsOf = (row) => (row || padsBlankRows ? header.map((name) => row?.[name.trim().toLowerCase()] ?? '') : []);
  const lines = [header, ...rows.map(cellsOf)].map((cells) => cells.map(cell).join(separator));
  return (
    mark + [...(namesSeparator ? [`sep=${separator}`] : []), ...lines].join(lineEnd) + (endsLastLine ? lineEnd : '')
  );
}

it('gives the same result however a sheet is saved, and wherever its parts end', async () => {
  const { upload } = await open();
  const property = fc.asyncProperty(
    sheet,
    habits,
    fc.integer({ min: 1, max: 150 }),
    async (drawn, habit, partBytes) => {
      const rows = drawn.map((row, at) =>
        row === 'blank'
          ? undefined
          : { email: `${at}${row.hasEmail ? '@' : '.'}example.com`, name: row.name, note: row.note },
      );
      fc.pre(rows.some(Boolean));
      const isGood = (row) => row?.email.includes('@') && row.name !== '';
      const { contacts, imported, rejected, download } = await upload(save(rows, habit), partBytes);
      expect(contacts).toEqual(rows.filter(isGood));

      const expected = rows.flatMap((row, at) => (row && !isGood(row) ? { row: String(at + 2), ...row } : []));
      const columns = (names) => names.map((name) => name.toLowerCase());
      expect(parse(download.replaceAll("'", ''), { bom: true, delimiter: habit.separator, columns })).toMatchObject(
        expected,
      );
      expect([imported, rejected]).toEqual([contacts.length, expected.length]);
      expect(download).not.toMatch(/[,;\t\n][ "]*=/);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

it('reads rows and letters that span the chunks of a stream', async () => {
  const note = `${'é😀"\r\n'.repeat(300)}.`;
  const rows = Array.from({ length: 100 }, (_, at) => `${at}@example.com,A,"${note.replaceAll('"', '""')}"\r\n`);
  const { contacts, download } = await (await open()).upload(`email,name,note\r\n${rows.join('')}bad,A`, 100_000);
  expect(contacts.map((contact) => contact.note)).toEqual(rows.map(() => note.replaceAll('\r', '')));
  expect(download).toContain('\n"102",');
});

it('rejects a row whose cells may have shifted, and counts blank rows above the header', async () => {
  const csv = '\n,,\nemail,name,note,\na@example.com,Last, First,,\nb@example.com,B,,stray\nc@example.com,C';
  const { contacts, download } = await (await open()).upload(csv);
  expect(contacts).toEqual([{ email: 'c@example.com', name: 'C', note: '' }]);
  expect(download).toMatch(/"4","The row has 5 cells.*\r\n"5","Column 4 has a value but no name/);
});

it('keeps formulas as text, in the header too', async () => {
  const { download } = await (await open()).upload('email,name,=A1\n+1,-1,@A1\n" \t=A1",＝A1,x;=A1');
  const cells = parse(download, { bom: true }).flatMap((row) => row.slice(2));
  expect(cells).toEqual(['email', 'name', "'=A1", "'+1", "'-1", "'@A1", "'=A1", "'＝A1", "x;'=A1"]);
});

const GOOD = 'email,name\na@example.com,A\n';

it('imports nothing from a file that it cannot read for certain, and says why', async () => {
  const { upload, count } = await open();
  for (const [csv, code, words] of [
    [Buffer.from(`\uFEFF${GOOD}`, 'utf16le'), 'not_utf8_csv', 'UTF-16'],
    [Buffer.from(GOOD, 'utf16le'), 'not_utf8_csv', 'UTF-16'],
    [Buffer.from(GOOD, 'utf16le').swap16(), 'not_utf8_csv', 'UTF-16'],
    [
      Buffer.from(`${GOOD}${'b@example.com,B\n'.repeat(9000)}c@example.com,é`, 'latin1'),
      'not_utf8_csv',
      'Windows-1252',
    ],
    ['PK\x03\x04', 'not_utf8_csv', '.xlsx'],
    [Buffer.from('d0cf11e0', 'hex'), 'not_utf8_csv', '.xls'],
    [`${GOOD}\0\0`, 'not_utf8_csv', 'not text'],
    ['E-mail;Name\na;b', 'invalid_header', 'no column named "email". It has "E-mail", "Name".'],
    [`sep=;\n${GOOD}`, 'invalid_header', 'It has "email,name".'],
    ['email,name,Email\n', 'invalid_header', 'Two columns are named "email"'],
    ['email,name,;email;name\n', 'invalid_header', 'more than one separator'],
    [`${GOOD}\nb@example.com,"B\nc@example.com,C`, 'invalid_csv', 'Row 4 opens a quote'],
    [`${GOOD}b@example.com,"B\nc@example.com,"C"`, 'invalid_csv', 'Row 3 has a quote (") out of place'],
    [GOOD + ','.repeat(1_200_000), 'invalid_csv', 'Row 3 is longer than 1 MB'],
    ['', 'empty_csv', 'no rows'],
    ['\uFEFFsep=;\r\nemail;name\r\n;\r\n', 'empty_csv', 'no rows'],
  ]) {
    await expect(upload(csv)).rejects.toMatchObject({ error: { code, message: expect.stringContaining(words) } });
  }
  expect(count()).toBe(0);
});

it('imports each row once, though a part fails after its writes and the parent crashes after each step', async () => {
  const { upload, raincheck } = await open({ crashAfterEachStep: true });
  const real = await vi.importActual('./contacts.js');
  vi.mocked(addContacts).mockImplementationOnce((...given) => {
    real.addContacts(...given);
    throw new Error('The disk is full.');
  });
  const { contacts, imported, download } = await upload(`${GOOD}bad,B\nc@example.com,C\n`, 25);
  expect([imported, contacts.length, download.match(/"bad"/g).length]).toEqual([2, 2, 1]);
  expect((await raincheck.list({ task: 'import-part' })).map(({ attempt }) => attempt).sort()).toEqual([1, 2]);
});
