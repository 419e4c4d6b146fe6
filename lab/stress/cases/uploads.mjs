import { MB, peakMemoryMb } from '../../bench/processes.mjs';
import { serve, WAIT, work } from '../server.mjs';

const CALLERS = 200;
const MOST_MB = 1200;

export async function uploads(sandbox, check) {
  const server = await serve(sandbox, '--workers', '0');
  const body = Buffer.from(JSON.stringify('x'.repeat(9 * MB)));
  const answers = await Promise.all(Array.from({ length: CALLERS }, () => server.submit('length', body)));
  const [accepted, shed] = [202, 503].map((wanted) => answers.filter(({ status }) => status === wanted));
  check(
    `${CALLERS} uploads of 9 MB at once: ${accepted.length} accepted, ${shed.length} told 503`,
    accepted.length > 0 && accepted.length + shed.length === CALLERS,
  );
  const peak = peakMemoryMb(server.pid);
  check(`the gateway's peak memory ${peak.toFixed(0)} MB, of ${MOST_MB} allowed`, peak < MOST_MB);

  await work(sandbox);
  const results = await Promise.all(accepted.map(({ json }) => server.get(`/v1/operations/${json.id}/result`, WAIT)));
  const whole = results.filter(({ json }) => json === body.length).length;
  check(`${whole} of those accepted reached the handler whole`, whole === accepted.length);
  const { status } = await server.submit('length', body);
  check(`the next upload gets ${status}`, status === 202);
}
