/** Compiled by `signals.test.ts`, and never run. */
import { task } from 'raincheck';
import { type BatchResult, createClient, type FileLink } from 'raincheck/client';

const tasks = [
  task({ name: 'greet', run: async ({ name }: { name: string }, ctx) => ({ card: await ctx.file('card.txt', name) }) }),
  task({
    name: 'inspect',
    uploads: { data: '1mb', extra: { max: '1kb', optional: true } },
    run: (_, ctx) => ({ text: ctx.uploads.data.name }),
  }),
];
const client = createClient<typeof tasks>({ url: '' });
const data = new Blob([]);

await client.submit('inspect', undefined, { uploads: { data }, at: new Date(), tags: ['a'] });
(await client.run('inspect', {}, { uploads: { data: '', extra: new Uint8Array() } })).text satisfies string;
// @ts-expect-error: a file is needed
await client.submit('inspect', {});
// @ts-expect-error: and an optional one does not replace it
await client.run('inspect', {}, { uploads: { extra: data } });
// @ts-expect-error: names are checked
await client.sender().submit('inspect', {}, { uploads: { data, other: data } });
// @ts-expect-error: this task takes none
await client.submit('greet', { name: 'Ada' }, { uploads: { data } });
await createClient({ url: '' }).submit('any', 1, { uploads: { data } });
await createClient({ url: '' }).submit('any');

const batch = await client.batch('greet', [{ name: 'Ada' }]);
(await batch.result()) satisfies BatchResult;
for await (const outcome of client.batchOperation<'greet'>(batch.id).outcomes()) {
  if (outcome.status === 'succeeded') outcome.result.card satisfies FileLink;
  else outcome.error.code satisfies string;
}
// @ts-expect-error: each input is checked
await client.batch('greet', [{ name: 1 }]);

await client.schedules.put('daily', { task: 'greet', cron: '0 6 * * *', input: { name: 'Ada' } });
// @ts-expect-error: the input is needed
await client.schedules.put('daily', { task: 'greet', cron: '0 6 * * *' });

await client.token({ task: 'greet', ttl: '1h' });
// @ts-expect-error: the task is checked
await client.token({ task: 'gret' });
// @ts-expect-error: a token is for one or the other
await client.token({ task: 'greet', operation: 'id' });
