import { MB } from '../../rig.mjs';
import { checkPeakMemory, serve, WAIT, work } from '../server.mjs';

const CALLERS = 200;
const MOST_MB = 1200;

export async function uploads(sandbox, check) {
  const server = await serve(sandbox, '--workers', '0');
  const upload = Buffer.from(JSON.stringify('x'.repeat(9 * MB)));
  const answers = await Promise.all(Array.from({ length: CALLERS }, () => server.trySubmit('length', upload)));
  const [accepted, shed] = [202, 503].map((wanted) => answers.filter(({ status }) => status === wanted));
  check(
    `${CALLERS} uploads of 9 MB at once: ${accepted.length} accepted, ${shed.length} told 503`,
    accepted.length > 0 && accepted.length + shed.length === CALLERS,
  );
  checkPeakMemory(check, server, MOST_MB, "the gateway's peak memory");

  await work(sandbox);
  const results = await Promise.all(accepted.map(({ body }) => server.get(`/v1/operations/${body.id}/result`, WAIT)));
  const whole = results.filter(({ body }) => body === upload.length).length;
  check(`${whole} of those accepted reached the handler whole`, whole === accepted.length);
  const { status } = await server.trySubmit('length', upload);
  check(`the next upload gets ${status}`, status === 202);
}
