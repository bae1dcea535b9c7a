import type { CallToolResult, Client } from '@modelcontextprotocol/client';
import { v5 as uuidOf } from 'uuid';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import type { ToolCall } from '../../model/chat-request.ts';
import type { Environment } from '../../model/endpoints.ts';
import { Secrets } from '../../model/secrets.ts';
import { argumentsOf } from './check-calls.ts';
import { connect, mcpSettings, REPLY_BROKE_OFF, type McpSettings } from './mcp-connection.ts';

export { mcpSettings };

/** The key in a call's `_meta` by which a server can tell that it has seen the call before. */
export const CALL_ID_KEY = 'colloquy/callId';
/** Node's `fetch` gives up after five silent minutes. That would look like an outage, and the call would be repeated. */
const CALL_TIMEOUT_MS = 4 * 60_000;
/** Waiting calls are retried at least once a minute. If none has come here for longer, another worker has made them. */
const OUTAGE_EXPIRY_MS = 150_000;
/** A shorter key may also be an ordinary word of a result. */
const MIN_KEY_CHARS_IN_RESULTS = 8;

/** Thrown while an MCP server cannot be used. Nothing is wrong with the conversation, so its call is tried again. */
export class McpServerDownError extends ColloquyError {
  override name = 'McpServerDownError';
}

/** This process's connections to MCP servers. */
export class McpServers implements AsyncDisposable {
  private readonly clients = new Map<string, Promise<Client>>();
  /** Clients that failed. Each stays open until the calls that were under way on it have ended. */
  private readonly retired = new Set<Promise<Client>>();
  private readonly openCalls = new WeakMap<Promise<Client>, { count: number }>();
  private readonly outages = new Map<string, { description: string; at: number }>();
  private readonly env: Environment;
  private readonly timeoutMs: number;

  constructor(env: Environment, { timeoutMs = CALL_TIMEOUT_MS } = {}) {
    this.env = env;
    this.timeoutMs = timeoutMs;
  }

  /** Why tool calls are waiting, if they are. */
  get trouble(): string | undefined {
    return this.outages.values().find(({ at }) => Date.now() - at < OUTAGE_EXPIRY_MS)?.description;
  }

  async list(server: string): Promise<{ name: string }[]> {
    try {
      return await this.withClient(server, async (client) => (await client.listTools()).tools);
    } catch (error) {
      if (!(error instanceof McpServerDownError)) throw error;
      const description = this.outages.get(server)?.description;
      throw new InputError(`Cannot list the tools of ${description}. Start it, or correct its URL and key.`);
    }
  }

  /** The text of a tool's result. A tool's own error is a result too, which the assistant gets to see. */
  call(server: string, call: ToolCall, callKey: string): Promise<string> {
    const _meta = { [CALL_ID_KEY]: uuidOf(`${callKey}/${call.name}/${call.arguments}`, uuidOf.URL) };
    const request = { name: call.name, arguments: argumentsOf(call), _meta };
    return this.withClient(server, async (client, settings) => {
      try {
        return withoutKey(textOf(await client.callTool(request, { timeout: this.timeoutMs })), settings);
      } catch (error) {
        if (!(await concernsOnlyThisCall(error))) throw error;
        // A server that hangs, or is shutting down, can fail a call in the same ways. This throws if it is such a server.
        await client.listTools(undefined, { cacheMode: 'bypass', timeout: Math.min(this.timeoutMs, 30_000) });
        return `Error: ${secretsOf(settings).quote(messageOf(error))}`;
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.clients.values(), ...this.retired].map(close));
    this.clients.clear();
  }

  private async withClient<T>(server: string, work: (client: Client, settings: McpSettings) => Promise<T>): Promise<T> {
    const settings = mcpSettings(server, this.env);
    const client = this.clients.getOrInsertComputed(server, () => connect(settings));
    const calls = this.openCalls.getOrInsert(client, { count: 0 });
    calls.count++;
    try {
      const result = await work(await client, settings);
      this.outages.delete(server);
      return result;
    } catch (error) {
      // A server that restarts forgets its sessions, so the next call connects again.
      if (this.clients.get(server) === client) this.clients.delete(server);
      this.retired.add(client);
      const cause = secretsOf(settings).quote(messageOf(rootCauseOf(error)));
      const description = `the MCP server "${server}" at ${settings.url.host}, which cannot be used (${cause})`;
      this.outages.set(server, { description, at: Date.now() });
      throw new McpServerDownError(`Waiting for ${description}`);
    } finally {
      if (--calls.count === 0 && this.retired.delete(client)) await close(client);
    }
  }
}

/** Whether repeating the call would fail again in the same way, and so would only repeat the tool's effects. */
async function concernsOnlyThisCall(error: unknown): Promise<boolean> {
  const { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } = await import('@modelcontextprotocol/client');
  if (error instanceof ProtocolError) return error.code !== REPLY_BROKE_OFF;
  if (error instanceof SdkHttpError) return error.status === 413;
  return (
    error instanceof SdkError &&
    [
      SdkErrorCode.RequestTimeout,
      SdkErrorCode.InvalidResult,
      SdkErrorCode.UnsupportedResultType,
      SdkErrorCode.InputRequiredRoundsExceeded,
      SdkErrorCode.CapabilityNotSupported,
    ].includes(error.code)
  );
}

const close = (client: Promise<Client>): Promise<void> => client.then((open) => open.close()).catch(() => {});
const rootCauseOf = (error: unknown): unknown =>
  error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
const secretsOf = ({ url, key }: McpSettings): Secrets => new Secrets(url, key, []);

/** A tool may echo its request's headers, and its result goes into the dataset. */
function withoutKey(text: string, settings: McpSettings): string {
  const { key = '' } = settings;
  return secretsOf(settings).withoutKey(key.length < MIN_KEY_CHARS_IN_RESULTS ? text : text.replaceAll(key, '[key]'));
}

function textOf({ content, structuredContent, isError }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return `${part.name}: ${part.uri}`;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
  });
  const text = parts.join('\n') || JSON.stringify(structuredContent ?? {});
  return isError ? `Error: ${text}` : text;
}
