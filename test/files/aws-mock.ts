/** AWS's sources of keys, on loopback: STS, a container's agent and EC2's metadata. The keys are real ones of MinIO's. */
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { listen } from '../languages/service.js';
import { tempFolder, untilTestEnds } from '../rig/process.js';
import type { S3Server } from '../services/s3.js';

const ROLE = 'arn:aws:iam::123456789012:role/reports';
const ROLES = '/latest/meta-data/iam/security-credentials/';

export async function startAwsMock(s3: S3Server, defer = untilTestEnds) {
  const folder = tempFolder(defer);
  const write = (name: string, content: string) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const state = {
    /** The ids of the keys given so far. */
    issued: [] as string[],
    lifeSeconds: 3600,
    /** What the files of tokens must hold. */
    identity: 'first',
    /** Takes the place of every answer. */
    fault: undefined as (() => Promise<string> | string) | undefined,
  };

  async function issue() {
    const { id, secret, token } = await s3.temporaryKeys();
    state.issued.push(id);
    const Expiration = new Date(Date.now() + state.lifeSeconds * 1000).toISOString();
    return { AccessKeyId: id, SecretAccessKey: secret, Token: token, Expiration };
  }

  async function assumeRole(form: URLSearchParams, signature = '') {
    const action = form.get('Action');
    const known =
      action === 'AssumeRole' ? signature.includes('=base/') : form.get('WebIdentityToken') === state.identity;
    if (!known || form.get('RoleArn') !== ROLE) return undefined;
    const { Token, ...rest } = await issue();
    const fields = Object.entries({ ...rest, SessionToken: Token }).map(
      ([name, value]) => `<${name}>${value}</${name}>`,
    );
    const result = `<${action}Result><Credentials>${fields.join('')}</Credentials></${action}Result>`;
    return `<${action}Response>${result}</${action}Response>`;
  }

  /** Undefined for a refusal. */
  async function answer(request: IncomingMessage) {
    const { method, url, headers } = request;
    if (state.fault) return state.fault();
    if (method === 'POST') return assumeRole(new URLSearchParams(await text(request)), headers.authorization);
    if (url === '/container')
      return headers.authorization === state.identity ? JSON.stringify(await issue()) : undefined;
    if (method === 'PUT' && url === '/latest/api/token') return 'session';
    if (headers['x-aws-ec2-metadata-token'] !== 'session') return undefined;
    return url === ROLES ? 'reports' : JSON.stringify(await issue());
  }

  const server = createServer(async (request, response) => {
    const body = await answer(request);
    const refusal =
      '<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not yours.</Message></Error></ErrorResponse>';
    response.writeHead(body === undefined ? 403 : 200).end(body ?? refusal);
  });
  const url = `http://127.0.0.1:${await listen(server, defer)}`;

  const shared = { AWS_ENDPOINT_URL: url, AWS_ENDPOINT_URL_S3: s3.endpoint, AWS_EC2_METADATA_SERVICE_ENDPOINT: url };
  const tokenFile = write('token', state.identity);
  const container = { ...shared, AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/container` };
  const profiles = `[profile reports]\nrole_arn=${ROLE}\nsource_profile=base\n[profile base]\naws_access_key_id=base\naws_secret_access_key=base\n`;
  return Object.assign(state, {
    shared,
    write,
    /** As Kubernetes does, about once a day. */
    rotateToken() {
      state.identity = 'second';
      write('token', state.identity);
    },
    /** The variables that each place gives a program. */
    places: {
      'web identity': { ...shared, AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile },
      container: { ...container, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: tokenFile },
      EC2: { ...shared, AWS_EC2_METADATA_DISABLED: 'false' },
      profile: { ...shared, AWS_PROFILE: 'reports', AWS_CONFIG_FILE: write('config', profiles) },
    },
  });
}
