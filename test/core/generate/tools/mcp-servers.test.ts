import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, describe, it } from 'mocha';
import { loadJobTools } from '../../../../core/generate/tools/job-tools.ts';
import { McpServers } from '../../../../core/generate/tools/mcp-servers.ts';
import { startMcpServer, textResult } from '../../../support/mcp-server.ts';
import { until } from '../../../support/project.ts';

const KEY = 'shop-key-4471';
const CALL = { id: 'a', name: 'find_order', arguments: '{"order":"17"}' };
const DOWN = { name: 'McpServerDownError', message: /^Waiting for the MCP server "shop" at 127\.0\.0\.1/ };
const never = () => new Promise(() => {});

for (const modern of [false, true]) {
  describe(`an MCP server ${modern ? 'without' : 'with'} sessions`, () => {
    let server, mcpServers;
    beforeEach(async () => {
      server = await startMcpServer({ key: KEY, modern });
      mcpServers = new McpServers(server.env());
    });
    afterEach(() => mcpServers[Symbol.asyncDispose]().then(server.stop));
    const call = (callKey = 'first') => mcpServers.call('shop', CALL, callKey);

    it('offers only the tools that are named, and refuses a name that it lacks', async () => {
      const load = (only) => loadJobTools({ mcp: 'shop', only }, { mcpServers });
      const [{ function: tool }, ...others] = await load(['find_order']);
      assert.deepEqual([tool.name, tool.parameters.required, others], ['find_order', ['order'], []]);
      await assert.rejects(load(['find_orders']), { name: 'InputError', message: /It has: find_order, cancel_e/ });
    });

    it("gives a tool's own error as a result, without the key", async () => {
      server.answer = () => Promise.reject(new Error(`No such order for ${KEY}`));
      assert.equal(await call(), 'Error: No such order for [key]');
      server.answer = () => ({ content: [{ type: 'hologram' }] });
      assert.match(await call(), /^Error: /);
      assert.equal(mcpServers.trouble, undefined);
    });

    it('that dies in the middle of a call is waited for, and then gets the same id', async () => {
      server.answer = never;
      const cut = assert.rejects(call(), DOWN);
      await until(() => server.calls.length);
      await sleep(50);
      await server.stop();
      await cut;
      await assert.rejects(call(), DOWN);
      assert.match(mcpServers.trouble, /ECONNREFUSED/);

      await server.start();
      server.answer = () => textResult('Shipped.');
      assert.deepEqual([await call(), await call('second'), mcpServers.trouble], ['Shipped.', 'Shipped.', undefined]);
      const [cutId, repeatedId, otherId] = server.calls.map(({ id }) => id);
      assert.equal(repeatedId, cutId);
      assert.notEqual(otherId, cutId);
    });

    it('that restarts between calls is used again, and runs each call once', async () => {
      await call();
      await server.stop();
      await server.start();
      assert.match(await call('second').catch(() => call('second')), /has shipped/);
      assert.equal(server.calls.length, 2);
    });

    it('whose tool takes too long gives an error as the result', async () => {
      await using impatient = new McpServers(server.env(), { timeoutMs: 1000 });
      server.answer = never;
      assert.match(await impatient.call('shop', CALL, 'first'), /^Error: .*timed out/);
    });

    it('that refuses the key is bad input, and the message does not show the key', async () => {
      await using refused = new McpServers({ ...server.env(), COLLOQUY_MCP_SHOP_KEY: 'wrong-key-0093' });
      await assert.rejects(refused.list('shop'), ({ name, message }) => {
        assert.doesNotMatch(message, /wrong-key/);
        return name === 'InputError';
      });
    });
  });
}
