/** Each task that a caller may submit, as a tool. */
import type { ServedTask } from '../../backend/catalog.js';
import { RaincheckError } from '../../protocol/errors.js';
import { quote, suggest } from '../../protocol/suggest.js';
import type { Session } from '../session.js';
import type { Call } from './call.js';
import { type ToolInput, toolInputOf } from './input-schema.js';
import { type ToolOutput, toolOutputOf } from './output-schema.js';
import { toolNamesOf } from './tool-names.js';

interface Schemas {
  input: ToolInput;
  output: ToolOutput;
}

const converted = new WeakMap<ServedTask, Schemas>();

export function schemasOf(task: ServedTask): Schemas {
  const schemas = converted.get(task) ?? { input: toolInputOf(task.options), output: toolOutputOf(task.options) };
  converted.set(task, schemas);
  return schemas;
}

export function describeTools({ session, era }: Call): object[] {
  return [...toolsOf(session)].map(([name, task]) => {
    const { input, output } = schemasOf(task);
    return {
      name,
      title: name === task.name ? undefined : task.name,
      description: task.options.description ?? input.schema.description ?? `Runs the task "${task.name}".`,
      inputSchema: input.schema,
      outputSchema: output.schema,
      execution: era === 'legacy' ? { taskSupport: 'optional' } : undefined,
    };
  });
}

/** A task whose name was mapped also answers to its own name. */
export function findTool(session: Session, name: string): ServedTask {
  const tools = toolsOf(session);
  const task = tools.get(name) ?? taskNamed(session, name);
  if (task) return task;
  throw new RaincheckError('unknown_task', `There is no tool ${quote(name)}. ${suggest(name, [...tools.keys()])}`);
}

/** Undefined for the task of an operation that has outlived it. */
export function taskNamed(session: Session, name: string): ServedTask | undefined {
  return session.operations.catalog.offeredTo(session).find((task) => task.name === name);
}

/** Only the tasks that this caller sees are named together, so no name gives a hidden task away. */
function toolsOf(session: Session): Map<string, ServedTask> {
  const tasks = session.operations.catalog.offeredTo(session);
  const names = toolNamesOf(tasks.map(({ name }) => name));
  return new Map(tasks.map((task, index) => [names[index] as string, task]));
}
