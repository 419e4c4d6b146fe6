import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Defer, findProgram, freePorts, newFolder, PATH, startProgram } from './program.js';

export const findNginx = () => findProgram('nginx', 'nginx', PATH, 'apt-get install nginx');

/** Starts one server with these directives, and returns its URL. */
export async function startNginx(directives: string, defer: Defer, port?: number) {
  const folder = newFolder(defer);
  port ??= (await freePorts(1))[0];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const server = `server { listen 127.0.0.1:${port}; ${directives} }`;
  const main = 'daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}';
  writeFileSync(join(folder, 'nginx.conf'), `${main} http { access_log off; ${temporary.join(' ')} ${server} }`);
  const nginx = startProgram(findNginx(), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], defer);
  await nginx.printed(/RLIMIT_NOFILE/);
  return `http://127.0.0.1:${port}`;
}
