/** Compiled by `signals.test.ts`, and never run. */
import { createClient, type Handle, type Step } from 'raincheck/client';
import type * as tasks from './flow-tasks.js';

const client = createClient<typeof tasks>({ url: '' });
const handle = await client.submit('order', {});

await handle.signal('approval', { ok: true });
// @ts-expect-error: the value is checked
await handle.signal('approval', { ok: 'yes' });
// @ts-expect-error: and is needed
await handle.signal('approval');
// The value may be left out where {} would do.
await handle.signal('note');
// An admin may send any other name.
await handle.signal('paid', 1);
await handle.signal(String(1), 1);

// @ts-expect-error: a rebuilt handle is checked too
await client.operation<'order'>('id').signal('approval', 1);
// @ts-expect-error: even if its task is not named
await client.operation('id').signal('approval', 1);
// @ts-expect-error: and so is a sender's
await (await client.sender().submit('order', {})).signal('approval', 1);
await createClient({ url: '' }).operation('id').signal('approval', 1);

handle satisfies Handle;
handle satisfies Handle<{ charge: string }>;
(await handle.steps()) satisfies Step[];
await handle.retry({ fresh: true });
