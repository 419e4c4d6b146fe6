import { remote, task } from 'raincheck';
import { z } from 'zod';

export const search = task({
  name: 'search',
  description: "Finds the functions and classes of Python's standard library that best fit a question.",
  input: z.object({ question: z.string().max(1000), limit: z.int().min(1).max(20).default(3) }),
  output: z.array(z.object({ name: z.string(), summary: z.string() })),
  timeout: '30s',
  run: remote(),
});

export const answerAll = task({
  name: 'answer-all',
  uploads: { questions: '1mb' },
  timeout: '30m',
  run: remote(),
});
