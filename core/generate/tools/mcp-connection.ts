import type { Client } from '@modelcontextprotocol/client';
import { InputError } from '../../errors.ts';
import type { Environment } from '../../model/endpoints.ts';
import { VERSION } from '../../package.ts';

/** The error code of a request whose reply broke off. It is outside the range that JSON-RPC reserves, and never sent. */
export const REPLY_BROKE_OFF = -90_001;

export interface McpSettings {
  url: URL;
  key?: string;
}

/** A job only names its server. The worker's environment has the URL, so that no job can send a key somewhere else. */
export function mcpSettings(name: string, env: Environment): McpSettings {
  const prefix = `COLLOQUY_MCP_${name.toUpperCase().replaceAll('-', '_')}`;
  const url = URL.parse(env[`${prefix}_URL`]?.trim() ?? '');
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(
      `No MCP server "${name}" is configured. Set ${prefix}_URL (such as http://localhost:3000/mcp) where the worker runs, and ${prefix}_KEY if it needs a key.`,
    );
  }
  if (url.username || url.password) {
    throw new InputError(`${prefix}_URL must not hold a user name or password. Put the key in ${prefix}_KEY.`);
  }
  return { url, key: env[`${prefix}_KEY`]?.trim() || undefined };
}

/** Connects over streamable HTTP, in whichever version of the protocol the server speaks. */
export async function connect({ url, key }: McpSettings): Promise<Client> {
  // The SDK is loaded on first use, so that a job without an MCP server does not wait for it.
  const sdk = await import('@modelcontextprotocol/client');
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  const transport = new sdk.StreamableHTTPClientTransport(url, { requestInit: { headers } });

  // If a server dies in the middle of a reply, the SDK waits until the request times out. This ends the request at
  // once. The SDK ignores the error if the reply did arrive.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!sdk.isJSONRPCRequest(message)) return send(message, options);
    const error = { code: REPLY_BROKE_OFF, message: 'its reply broke off' };
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };

  const client = new sdk.Client({ name: 'colloquy', version: VERSION }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(transport);
  return client;
}
