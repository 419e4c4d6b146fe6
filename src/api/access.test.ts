import { expect, test } from 'vitest';
import { Access } from './access.js';

test.each([
  [{ host: '0.0.0.0' }, '--no-auth'],
  [{ host: '127.example' }, '--no-auth'],
  [{ keys: 'secret' }, 'Entry 1'],
  [{ keys: 'acme:secret,globex:' }, 'Entry 2'],
  [{ keys: 'acme:secret,globex:secret' }, 'repeats a key'],
  [{ keys: 'acme:a, default:secret' }, /Entry 2 .* "default".* RAINCHECK_ADMIN_KEY/],
  [{ keys: '(raincheck):secret' }, 'Entry 1'],
  [{ cors: ['*'] }, 'List the origins'],
  [{ adminKey: 'top secret' }, 'no spaces'],
  [{ adminKey: 'secret', noAuth: true }, 'one or the other'],
])('%j stops the start, and shows no key', (options, message) => {
  const start = () => new Access({ host: 'localhost', ...options });
  expect(start).toThrow(message);
  expect(start).not.toThrow('secret');
});

test('keys may have colons in them, and spaces around them', async () => {
  const access = new Access({ host: '0.0.0.0', keys: ' acme : a:b , acme:next,' });
  for (const authorization of ['Bearer a:b', 'bearer next']) {
    expect(await access.identify({ headers: { authorization } })).toEqual({ tenant: 'acme', admin: false });
  }
});

test.each(['x-forwarded-for', 'forwarded', 'x-real-ip'])('with no keys, a request with %s needs --no-auth', (name) => {
  const call = (options) => () =>
    new Access({ host: 'localhost', ...options }).checkHostAndOrigin({ [name]: '192.0.2.1' });
  expect(call({})).toThrow('through a proxy');
  for (const options of [{ noAuth: true }, { keys: 'acme:a' }, { authenticate: () => 'acme' }])
    expect(call(options)).not.toThrow();
});

test('--no-auth takes any Host, but still no foreign Origin', () => {
  const access = new Access({ host: '0.0.0.0', noAuth: true });
  const check = (origin?: string) => () => access.checkHostAndOrigin({ host: 'jobs.example', origin });
  expect(check()).not.toThrow();
  expect(check('https://other.example')).toThrow('may not call');
});

test('authenticate can give the tenant "default" to an admin alone', async () => {
  const identify = (identity) =>
    new Access({ host: 'localhost', authenticate: () => identity }).identify({ headers: {} });
  for (const identity of ['default', { tenant: 'default' }, { tenant: 'default', admin: false }])
    await expect(identify(identity)).rejects.toMatchObject({ code: 'forbidden' });
  expect(await identify({ tenant: 'default', admin: true })).toEqual({ tenant: 'default', admin: true });
  await expect(identify('(raincheck)')).rejects.toThrow('authenticate must answer');
});
