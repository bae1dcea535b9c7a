import { z } from 'zod';
import { InputError, messageOf } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import { validatorOf } from './json-schema.ts';

/** A tool in OpenAI's form. */
export interface ToolDefinition {
  type: 'function';
  function: { name: string; description?: string; parameters?: Record<string, unknown>; strict?: boolean };
}

/** OpenAI's own limit. The definitions also travel with each of the assistant's requests. */
const MAX_TOOLS = 128;
const MAX_BYTES = 200_000;

const jsonObject = z.record(z.string(), z.unknown(), { error: 'must be a JSON Schema object' }).nullish();
const bareTool = z.object({
  name: z.string({ error: 'is missing' }).regex(/^[\w-]{1,64}$/, 'may have up to 64 letters, digits, "_" and "-"'),
  description: z.string().nullish(),
  parameters: jsonObject,
  input_schema: jsonObject,
  inputSchema: jsonObject,
  strict: z.boolean().nullish(),
});

/**
 * Brings a list of tools into OpenAI's form, from that form, a bare function, or the forms of Anthropic and MCP.
 * `place` says where the list came from, for messages.
 */
export function toDefinitions(written: unknown, place: string): ToolDefinition[] {
  const list = Array.isArray(written) ? written : ((written as { tools?: unknown } | null)?.tools ?? [written]);
  if (!Array.isArray(list)) throw new InputError(`${place} must hold a list of tool definitions.`);
  return list.map((entry: { function?: unknown } | null, index) => {
    const { success, data, error } = bareTool.safeParse(entry?.function ?? entry);
    if (!success) {
      const { path, message } = error.issues[0] ?? { path: [], message: '' };
      const problem = path.length > 0 ? `its "${path.join('.')}" ${message}` : 'it is not a function definition';
      throw new InputError(`Tool ${index + 1} in ${place} is not valid: ${problem}. Correct it.`);
    }
    const parameters = data.parameters ?? data.input_schema ?? data.inputSchema ?? undefined;
    const { name, description, strict } = data;
    return {
      type: 'function',
      function: { name, description: description ?? undefined, parameters, strict: strict ?? undefined },
    };
  });
}

/** The tools in one row's cell of `tools.column`. */
export function rowDefinitions(json: string, promptId: string): ToolDefinition[] {
  const place = `prompt "${promptId}"`;
  let written: unknown;
  try {
    written = JSON.parse(json);
  } catch (error) {
    throw new InputError(
      `The tools of ${place} are not JSON: ${messageOf(error)}. Give a list of function definitions.`,
    );
  }
  return toDefinitions(written, place);
}

/** Refuses definitions that a provider would reject, or whose calls could not be checked. */
export async function checkDefinitions(tools: readonly ToolDefinition[], place: string): Promise<void> {
  if (tools.length > MAX_TOOLS || Buffer.byteLength(JSON.stringify(tools)) > MAX_BYTES) {
    throw new InputError(
      `The tools in ${place} pass the limit of ${MAX_TOOLS} tools or ${formatBytes(MAX_BYTES)}. Offer fewer.`,
    );
  }
  const names = new Set<string>();
  for (const { name, parameters = {} } of tools.map((tool) => tool.function)) {
    if (names.has(name)) throw new InputError(`Two tools in ${place} are named "${name}". Give each its own name.`);
    names.add(name);
    try {
      await validatorOf(parameters);
      if ((parameters.type ?? 'object') !== 'object') throw new Error('their "type" must be "object"');
    } catch (error) {
      throw new InputError(
        `The parameters of tool "${name}" in ${place} are not a valid JSON Schema: ${messageOf(error).slice(0, 300)}. Correct them.`,
      );
    }
  }
}
