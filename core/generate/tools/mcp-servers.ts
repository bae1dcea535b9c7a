import type { CallToolResult, Client } from '@modelcontextprotocol/client';
import { v5 as uuidOf } from 'uuid';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import type { ToolCall } from '../../model/chat-request.ts';
import type { Environment } from '../../model/endpoints.ts';
import { VERSION } from '../../package.ts';
import { argumentsOf } from './check-calls.ts';

/** The key in a call's `_meta` by which a server can tell that it has seen the call before. */
export const CALL_ID_KEY = 'colloquy/callId';
const CALL_TIMEOUT_MS = 10 * 60_000;

/** Thrown while an MCP server cannot be used. Nothing is wrong with the conversation, so its call is tried again. */
export class McpServerDownError extends ColloquyError {
  override name = 'McpServerDownError';
}

/** Like an endpoint, a server is named by the job and located by the worker's environment, so no job can redirect a key. */
export function mcpSettings(name: string, env: Environment): { url: URL; key?: string } {
  const prefix = `COLLOQUY_MCP_${name.toUpperCase().replaceAll('-', '_')}`;
  const url = URL.parse(env[`${prefix}_URL`]?.trim() ?? '');
  if (url && ['http:', 'https:'].includes(url.protocol)) return { url, key: env[`${prefix}_KEY`]?.trim() || undefined };
  throw new InputError(
    `No MCP server "${name}" is configured. Set ${prefix}_URL (such as http://localhost:3000/mcp) where the worker runs, and ${prefix}_KEY if it needs a key.`,
  );
}

/** This process's connections to MCP servers, over streamable HTTP. */
export class McpServers implements AsyncDisposable {
  private readonly clients = new Map<string, Promise<Client>>();
  private readonly outages = new Map<string, string>();
  private readonly env: Environment;

  constructor(env: Environment) {
    this.env = env;
  }

  /** Why tool calls are waiting, if they are. */
  get trouble(): string | undefined {
    return this.outages.values().next().value;
  }

  async list(server: string): Promise<unknown[]> {
    return this.using(server, async (client) => {
      const tools = [];
      let cursor: string | undefined;
      do {
        const page = await client.listTools({ cursor });
        tools.push(...page.tools);
        cursor = page.nextCursor;
      } while (cursor);
      return tools;
    }).catch((error: unknown) => {
      throw error instanceof McpServerDownError
        ? new InputError(`Cannot list the tools of ${this.outages.get(server)}. Start it, or correct its URL and key.`)
        : error;
    });
  }

  /** The text of a tool's result. A tool's own error is a result too, which the assistant gets to see. */
  async call(server: string, call: ToolCall, callKey: string): Promise<string> {
    const { ProtocolError, SdkError, SdkErrorCode } = await import('@modelcontextprotocol/client');
    const _meta = { [CALL_ID_KEY]: uuidOf(`${callKey}/${call.name}/${call.arguments}`, uuidOf.URL) };
    return this.using(server, async (client) => {
      try {
        return textOf(
          await client.callTool({ name: call.name, arguments: argumentsOf(call), _meta }, { timeout: CALL_TIMEOUT_MS }),
        );
      } catch (error) {
        const hasTimedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
        if (!(error instanceof ProtocolError) && !hasTimedOut) throw error;
        return `Error: ${this.withoutSecrets(server, messageOf(error))}`;
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([...this.clients.values()].map(async (client) => (await client).close()));
    this.clients.clear();
  }

  private async using<T>(server: string, work: (client: Client) => Promise<T>): Promise<T> {
    const settings = mcpSettings(server, this.env);
    const connecting = this.clients.getOrInsertComputed(server, () => connect(settings));
    try {
      const result = await work(await connecting);
      this.outages.delete(server);
      return result;
    } catch (error) {
      // A server that restarts forgets its sessions, so the next call connects again. Calls under way keep the old client.
      if (this.clients.get(server) === connecting) {
        this.clients.delete(server);
        setTimeout(() => void connecting.then((client) => client.close()).catch(() => {}), CALL_TIMEOUT_MS).unref();
      }
      const cause = this.withoutSecrets(server, messageOf((error as Error).cause ?? error)).slice(0, 300);
      const trouble = `the MCP server "${server}" at ${settings.url.host}, which cannot be used (${cause})`;
      this.outages.set(server, trouble);
      throw new McpServerDownError(`Waiting for ${trouble}`);
    }
  }

  private withoutSecrets(server: string, text: string): string {
    const { url, key = '' } = mcpSettings(server, this.env);
    const secrets = [key, url.password, ...url.searchParams.values()].filter((secret) => secret.length >= 6);
    return secrets.reduce((clean, secret) => clean.replaceAll(secret, '[key]'), text);
  }
}

async function connect({ url, key }: ReturnType<typeof mcpSettings>): Promise<Client> {
  const sdk = await import('@modelcontextprotocol/client');
  const client = new sdk.Client({ name: 'colloquy', version: VERSION });
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  await client.connect(new sdk.StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  return client;
}

function textOf({ content, structuredContent, isError }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
  });
  const text = parts.length > 0 ? parts.join('\n') : JSON.stringify(structuredContent ?? {});
  return isError ? `Error: ${text}` : text;
}
