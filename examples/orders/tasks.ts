import { task } from 'raincheck';
import { z } from 'zod';
import { mail, payments } from './stand-ins.js';

const APPROVAL_TIMEOUT = process.env.ORDERS_APPROVAL_TIMEOUT || '3d';
const SURVEY_DELAY = process.env.ORDERS_SURVEY_DELAY || '2d';

export const order = task({
  name: 'order',
  input: z.strictObject({ email: z.email(), cents: z.int().positive().max(1_000_000_000) }),
  // Only an admin may send "approval". If it were declared in `signals`, customers could approve their own orders.

  async run({ email, cents }, ctx) {
    // A crash can come between a call and the storing of its step. The key makes the repeat harmless.
    const charge = await ctx.step('charge', () => payments.charge({ email, cents }, `${ctx.id}:charge`));

    const approval = await ctx.waitFor<{ ok?: unknown } | null>('approval', { timeout: APPROVAL_TIMEOUT });
    if (approval?.ok !== true) {
      const refund = await ctx.step('refund', () => payments.refund({ charge: charge.id }, `${ctx.id}:refund`));
      return { outcome: approval === undefined ? 'timed_out' : 'refused', charge: charge.id, refund: refund.id };
    }

    await ctx.sleep('before survey', SURVEY_DELAY);
    await ctx.step('survey', () => mail.send({ to: email, subject: 'How was your order?' }, `${ctx.id}:survey`));
    return { outcome: 'approved', charge: charge.id };
  },
});
