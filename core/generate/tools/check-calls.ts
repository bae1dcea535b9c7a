import type { ToolCall } from '../../model/chat-request.ts';
import type { ToolDefinition } from './definitions.ts';
import { validatorOf } from './json-schema.ts';

export interface BadCall {
  fault: 'unknown_tool' | 'bad_arguments';
  detail: string;
}

/** The first thing wrong with a reply's tool calls. A bad call must not enter the history, where servers choke on it. */
export async function checkToolCalls(
  calls: readonly ToolCall[],
  tools: readonly ToolDefinition[],
): Promise<BadCall | undefined> {
  for (const call of calls) {
    const tool = tools.find((candidate) => candidate.function.name === call.name)?.function;
    if (!tool) return { fault: 'unknown_tool', detail: `it called "${call.name.slice(0, 64)}"` };
    const values = argumentsOf(call);
    if (!values) return { fault: 'bad_arguments', detail: `those of ${call.name} are not a JSON object` };
    const validate = await validatorOf(tool.parameters ?? {});
    if (validate(values)) continue;
    const { instancePath = '', message = '' } = validate.errors?.[0] ?? {};
    return { fault: 'bad_arguments', detail: `${call.name}${instancePath} ${message}`.slice(0, 200) };
  }
  return undefined;
}

/** Undefined unless the arguments are a JSON object. No text at all stands for no arguments. */
export function argumentsOf(call: ToolCall): Record<string, unknown> | undefined {
  try {
    const values: unknown = JSON.parse(call.arguments.trim() || '{}');
    return typeof values === 'object' && values !== null && !Array.isArray(values)
      ? (values as Record<string, unknown>)
      : undefined;
  } catch {
    return undefined;
  }
}
