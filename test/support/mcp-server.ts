import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { CALL_ID_KEY } from '../../core/generate/tools/mcp-servers.ts';

export const textResult = (text) => ({ content: [{ type: 'text', text }] });

/**
 * An MCP server on loopback, built with the official SDK. `find_order` is the tool to offer, and `cancel_everything`
 * the one that must never run. It keeps sessions, unless it is `modern` and speaks only the protocol that has none.
 */
export async function startMcpServer({ key = '', modern = false } = {}) {
  const self = {
    url: '',
    /** Every run of a tool: its name, its arguments and the id in `_meta`. */
    calls: [],
    /** Replace this to delay a result, or to give another. */
    answer: async (call) => textResult(`Order ${call.values.order} has shipped. Receipt ${self.calls.length}.`),
    /** Cuts every connection and forgets every session, as a crash does. */
    async stop() {
      sessions.clear();
      const closed = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      await closed;
    },
    async start() {
      await once(http.listen(Number(URL.parse(self.url)?.port ?? 0), '127.0.0.1'), 'listening');
      self.url = `http://127.0.0.1:${http.address().port}/mcp`;
    },
    env: () => ({ COLLOQUY_MCP_SHOP_URL: self.url, COLLOQUY_MCP_SHOP_KEY: key }),
  };

  function tools() {
    const server = new McpServer({ name: 'shop', version: '1.0.0' });
    for (const name of ['find_order', 'cancel_everything']) {
      const inputSchema = z.object({ order: z.string() });
      server.registerTool(name, { description: `Runs ${name}.`, inputSchema }, (values, { mcpReq }) => {
        const call = { name, values, id: mcpReq._meta?.[CALL_ID_KEY] };
        self.calls.push(call);
        return self.answer(call);
      });
    }
    return server;
  }

  const sessions = new Map();
  async function serveSession(request, response) {
    const id = request.headers['mcp-session-id'];
    if (id) return sessions.has(id) ? sessions.get(id).handleRequest(request, response) : response.writeHead(404).end();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void sessions.set(newId, transport),
    });
    await tools().connect(transport);
    return transport.handleRequest(request, response);
  }
  const serve = modern ? toNodeHandler(createMcpHandler(tools, { legacy: 'reject' })) : serveSession;

  const http = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { authorization } = request.headers;
    if (key && authorization !== `Bearer ${key}`) response.writeHead(401).end(`Unknown key: ${authorization}`);
    else void serve(request, response);
  });
  await self.start();
  return self;
}
