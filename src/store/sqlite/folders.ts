import type { Connection } from './connection.js';

const KEEP_FOLDER = `
  UPDATE ns_operations SET folders = json_insert(coalesce(folders, '[]'), '$[#]', @folder)
  WHERE seq = @seq AND NOT EXISTS (SELECT 1 FROM json_each(folders) WHERE value = @folder)`;

/** Makes the files in a folder last as long as the operation. */
export function keepFolder(db: Connection, seq: number, folder: string): void {
  db.run(KEEP_FOLDER, { seq, folder });
}
