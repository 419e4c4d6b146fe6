/** A JSON value as compressed text, since a child's result has little room. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';

export async function pack(value: unknown): Promise<string> {
  return (await promisify(gzip)(JSON.stringify(value))).toString('base64');
}

export async function unpack<Value>(packed: string): Promise<Value> {
  return JSON.parse((await promisify(gunzip)(Buffer.from(packed, 'base64'))).toString());
}
