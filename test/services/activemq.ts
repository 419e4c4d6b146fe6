/** A throwaway ActiveMQ Classic, which speaks STOMP. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Certificate } from './certificate.js';
import {
  type Defer,
  findProgram,
  freePorts,
  newFolder,
  type Program,
  serverControls,
  startProgram,
} from './program.js';

const HOME = '/usr/share/activemq';
/** A class path for a JMS client. */
export const CLIENT_JARS = join(HOME, 'lib/*');
/** JVM flags that use less CPU in short tests. Benchmarks run without them. */
export const THRIFTY = process.env.VITEST ? ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'] : [];

export const findActivemq = () =>
  findProgram('ActiveMQ', 'activemq.jar', [join(HOME, 'bin')], 'apt-get install activemq');

export interface ActivemqSetup {
  /** XML for the broker's `<plugins>`. */
  plugins?: string;
  /** Adds a port with TLS. */
  certificate?: Certificate;
  /** Starts a standby for the broker that uses `data`. The start finishes, on `port`, only after that broker dies. */
  standby?: { data: string; port: number };
}

export async function startActivemq(defer: Defer, { plugins, certificate, standby }: ActivemqSetup = {}) {
  const folder = newFolder(defer);
  const [config, keys] = ['activemq.xml', 'keys.p12'].map((name) => join(folder, name));
  const [ownPort, tlsPort, jmsPort] = await freePorts(3);
  const { data, port } = standby ?? { data: join(folder, 'data'), port: ownPort };
  const secure = certificate ? [`stomp+ssl://127.0.0.1:${tlsPort}`] : [];
  // The connectors open in order, so when the last one answers, all of them are open.
  const connectors = [...secure, `tcp://127.0.0.1:${jmsPort}`, `stomp://127.0.0.1:${port}`];
  writeFileSync(
    config,
    `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
        http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
      <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="${data}">
        <persistenceAdapter><kahaDB directory="${data}/kahadb">
          <locker><shared-file-locker lockAcquireSleepInterval="100"/></locker>
        </kahaDB></persistenceAdapter>
        ${plugins ? `<plugins>${plugins}</plugins>` : ''}
        <transportConnectors>${connectors.map((uri) => `<transportConnector uri="${uri}"/>`).join('')}</transportConnectors>
      </broker>
    </beans>`,
  );
  const properties = [`activemq.home=${HOME}`, `activemq.base=${folder}`, `activemq.conf=${folder}`];
  properties.push(`activemq.data=${data}`);
  if (certificate) {
    const { cert, key } = certificate;
    execFileSync('openssl', ['pkcs12', '-export', '-in', cert, '-inkey', key, '-out', keys, '-passout', 'pass:secret']);
    properties.push(`javax.net.ssl.keyStore=${keys}`, 'javax.net.ssl.keyStorePassword=secret');
  }

  const java = ['-Xmx512m', ...THRIFTY, ...properties.map((each) => `-D${each}`), '-jar', findActivemq() as string];
  const server = serverControls(
    data,
    () => startProgram('java', [...java, 'start', `xbean:file:${config}`], defer, { cwd: folder }),
    (program) => untilGreeting(program, port),
  );
  await server.restart();
  return { ...server, url: `activemq://127.0.0.1:${port}`, port, tlsPort, jmsPort };
}

/** Polls the port, since Debian's build logs nothing by default to show that it is ready. */
async function untilGreeting({ child, output }: Program, port: number) {
  while (!(await greets(port))) {
    if (child.exitCode !== null || child.signalCode)
      throw new Error(`ActiveMQ did not start:\n${output.stdout}${output.stderr}`);
    await sleep(100);
  }
}

/** Whether the broker answers a STOMP `CONNECT`, even if only to refuse the login. */
async function greets(port: number) {
  const socket = connect(port, '127.0.0.1');
  socket.write('CONNECT\n\n\0');
  try {
    return Boolean(await once(socket, 'data', { signal: AbortSignal.timeout(5000) }));
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

export type ActivemqServer = Awaited<ReturnType<typeof startActivemq>>;
