import { parse } from 'yaml';
import { InputError, messageOf } from '../../errors.ts';
import type { FileAccess } from '../../storage/folder/file-access.ts';
import type { Job } from '../job/schema.ts';
import { readSmallText } from '../job/small-text.ts';
import { checkDefinitions, toDefinitions, type ToolDefinition } from './definitions.ts';
import type { McpServers } from './mcp-servers.ts';

/** The tools that all of a job's conversations are offered, from its file or its MCP server. */
export async function loadJobTools(
  { source, mcp, only }: Partial<NonNullable<Job['tools']>>,
  { access, mcpServers }: { access: FileAccess; mcpServers: McpServers },
): Promise<ToolDefinition[] | undefined> {
  if (!source && !mcp) return undefined;
  const place = source ?? `the MCP server "${mcp}"`;
  const listed = mcp ? await mcpServers.list(mcp) : undefined;
  // Only the named tools of a server are checked, because the job never uses its others.
  const written = source
    ? await readToolFile(access.resolve(source), source)
    : listed?.filter(({ name }) => only?.includes(name));
  const offered = toDefinitions(written, place);
  const names = (listed ?? offered.map((tool) => tool.function)).map(({ name }) => name);
  const missing = only?.find((name) => !names.includes(name));
  if (missing)
    throw new InputError(`tools.only names "${missing}", which ${place} lacks. It has: ${names.join(', ')}.`);
  // In the job's order, because a server may list its tools differently each time.
  const tools = only
    ? [...new Set(only)].flatMap((name) => offered.filter((tool) => tool.function.name === name))
    : offered;
  if (tools.length === 0) throw new InputError(`${place} defines no tools. Add some, or remove "tools" from the job.`);
  await checkDefinitions(tools, place);
  return tools;
}

async function readToolFile(path: string, name: string): Promise<unknown> {
  try {
    return parse(await readSmallText(path)) ?? [];
  } catch (error) {
    throw new InputError(
      `Cannot read the tools in ${name}: ${messageOf(error).trim()}\nGive a JSON or YAML list of function definitions.`,
    );
  }
}
