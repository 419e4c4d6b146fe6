import { describe, expect, onTestFinished, test } from 'vitest';
import { Dealer } from 'zeromq';
import { describeBroker } from '../../src/broker/conformance.js';
import { MAX_FRAME_BYTES } from '../../src/broker/zeromq/frames.js';
import { connect } from '../../src/broker/zeromq/index.js';
import { HEARTBEAT_MS } from '../../src/broker/zeromq/socket.js';
import { startService } from '../languages/service.js';
import { TASKS } from '../rig/deployment.js';
import { raincheck } from '../rig/process.js';
import { freePorts } from '../services/program.js';
import { driverOpener, notice } from './driver.js';
import { brokerSite } from './site.js';
import { useSkippableTimers } from './skippable-timers.js';
import { testSharing } from './work-suite.js';

const url = async () => `zmq://127.0.0.1:${await freePorts(1)}`;
const open = (at: string, { gateway = false, namespace = 'ours' } = {}) =>
  driverOpener(connect)(at, namespace, gateway);

describe('ZeroMQ', () => {
  describeBroker('conformance', { url, sharesWork: true, keeps: true });
  testSharing({ url });

  test('a worker waits for its gateway, and finds it again after a kill', async () => {
    const site = await brokerSite(await url());
    const worker = await site.work();
    await worker.printed(/no gateway is listening/);
    const first = await site.gateway();
    expect((await first.run('plain', { n: 1 })).body).toEqual({ n: 1 });
    await first.stop('SIGKILL');
    const second = await site.gateway();
    expect((await second.run('plain', { n: 2 })).body).toEqual({ n: 2 });
    expect([(await second.stop()).code, (await worker.stop()).code]).toEqual([0, 0]);
  });

  test('a second gateway joins the first, and takes over from it with the backlog', async () => {
    const site = await brokerSite(await url());
    const first = await site.serve('--only', 'plain');
    const second = await site.gateway();
    expect((await second.run('plain', { n: 1 })).body).toEqual({ n: 1 });
    const id = await second.submit('once');
    await first.stop('SIGKILL');
    await site.work();
    expect(await second.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
  });

  test('the notices of a killed worker and of a frozen one go to another, and a frozen hub is given up', async () => {
    const skip = useSkippableTimers();
    const [at, elsewhere] = [await url(), await url()];
    const frozenSite = await brokerSite(elsewhere);
    const frozenHub = await frozenSite.gateway();
    const stranded = await open(elsewhere, frozenSite);
    frozenHub.signal('SIGSTOP');
    const unconfirmed = expect(stranded.publish([notice('plain', 'x')])).rejects.toThrow(/does not answer/);

    const site = await brokerSite(at);
    const hub = await open(at, { ...site, gateway: true });
    const workers = [await site.work(), await site.work()];
    for (const worker of workers) worker.signal('SIGSTOP');
    await hub.publish([notice('plain', 'one'), notice('plain', 'each')]);
    await workers[0].stop('SIGKILL');
    const { heard } = await (await open(at, site)).take(['plain'], 10);
    // One heartbeat at a time, so that the processes that are not frozen can answer in between.
    await expect
      .poll(() => skip(HEARTBEAT_MS).then(() => [heard().toSorted(), stranded.losses.length]), { interval: 200 })
      .toEqual([['each', 'one'], 1]);
    await unconfirmed;
    expect(hub.losses).toEqual([]);
  });

  test("frames that are not ours, or are another namespace's, do no harm", async () => {
    const at = await url();
    const hub = await open(at, { gateway: true });
    const { heard } = await hub.take(['plain'], 10);
    const dealer = new Dealer({ linger: 0 });
    onTestFinished(() => dealer.close());
    dealer.connect(at.replace('zmq', 'tcp'));
    const publish = '{"say":"publish","notices":[["plain","theirs"]]}';
    const malformed = ['{', 'null', '{"say":"constructor"}', '{"say":"publish","notices":[7]}', '{"say":"want"}'];
    await dealer.send(['raincheck/1', 'ours', '{"say":"hello"}']);
    for (const frames of [[''], [Buffer.from([0xff]), '', ''], ['raincheck/2', 'ours', publish]])
      await dealer.send(frames);
    for (const text of malformed) await dealer.send(['raincheck/1', 'ours', text]);
    await dealer.send(['raincheck/1', 'theirs', publish]);
    await expect.poll(async () => String((await dealer.receive())[2])).toContain('stranger');
    const cutOff = new Promise((resolve) => dealer.events.on('disconnect', resolve));
    await dealer.send(Buffer.alloc(MAX_FRAME_BYTES + 1));
    await cutOff;

    await hub.publish([notice('plain', 'ours')]);
    await expect.poll(heard).toEqual(['ours']);
    expect(hub.losses).toEqual([]);
    for (const gateway of [true, false]) {
      await expect(open(at, { gateway, namespace: 'theirs' })).rejects.toMatchObject({
        name: 'SetupError',
        message: expect.stringContaining('another namespace'),
      });
    }
  });

  test('a port that something else has stops the start', async () => {
    const at = (await startService()).url.replace('http', 'zmq');
    const { code, stderr } = await raincheck(['serve', TASKS, '--port', '0', '--broker', at]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/is taken.*another port/) });
  });

  test('binds to a name, and refuses a URL with no port or with a password', async () => {
    const hub = await open((await url()).replace('127.0.0.1', 'localhost'), { gateway: true });
    await hub.publish([notice('plain', 'x')]);
    for (const bad of ['zmq://localhost', 'zmq://localhost:0', 'zmq://me:s3cret@localhost:1'])
      await expect(open(bad)).rejects.toThrow(/^Write the ZeroMQ URL as zmq:\/\/HOST:PORT, [^@]*$/);
  });
});
