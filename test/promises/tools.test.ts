import assert from 'node:assert/strict';
import { existsSync, globSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, it } from 'mocha';
import { generate } from '../../client/generate.ts';
import { startMcpServer, textResult } from '../support/mcp-server.ts';
import { project, promptRows, until } from '../support/project.ts';
import { clientAt, listWorkflows } from '../support/temporal.ts';

const KEY = 'shop-key-8d41c7e2a9b05f36';
const tools = { mcp: 'shop', only: ['find_order'] };
const callFor = (order) => ({
  id: `call_${order}`,
  type: 'function',
  function: { name: 'find_order', arguments: JSON.stringify({ order }) },
  extra_content: { google: { thought_signature: `signed ${order}` } },
});
const CALLING = {
  role: 'assistant',
  content: '',
  reasoning_content: 'Both orders may hold the table.',
  tool_calls: [callFor('quick'), callFor('slow')],
};

describe('a job with tools', () => {
  let server, made;
  beforeEach(async () => {
    server = await startMcpServer({ key: KEY });
    made = await project({ prompts: 1, job: { tools, maxMessages: 2 }, env: server.env() });
  });
  afterEach(() => made.close().then(server.stop));

  it('waits for an MCP server that is down, survives a stop, and never fetches a recorded result again', async () => {
    const asked = [];
    made.endpoint.configure({
      intercept: ({ body, probe }) =>
        !probe && asked.push(body) === 1
          ? { body: { choices: [{ message: CALLING, finish_reason: 'tool_calls' }] } }
          : undefined,
    });
    server.answer = ({ values }) => (values.order === 'slow' ? new Promise(() => {}) : textResult(`Seen by ${KEY}`));
    const first = made.start();
    await until(() => server.calls.length === 2);
    const client = clientAt(`127.0.0.1:${made.server().port}`);
    const [{ workflowId }] = await until(async () => {
      const found = await listWorkflows(client, 'WorkflowType = "conversation"');
      return found.length > 0 && found;
    });
    // Each call is an activity of its own: the quick one is recorded while the slow one is still open.
    const handle = client.workflow.getHandle(workflowId);
    await until(async () => (await handle.describe()).raw.pendingActivities.length === 1);
    const scheduled = (await handle.fetchHistory()).events.flatMap(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? [],
    );
    assert.deepEqual(scheduled, ['assistantTurn', 'toolCall', 'toolCall']);
    await client.connection.close();

    await server.stop();
    await until(() => first.output.stderr.includes('the MCP server "shop"'));
    await made.run(['stop', 'out', '--now']);
    assert.equal((await first.ended).status, 3);

    server.answer = () => textResult('Delivered.');
    await server.start();
    const second = await made.run();
    assert.equal(second.status, 0, second.stderr);

    const [quick, slow] = ['quick', 'slow'].map((order) => server.calls.filter(({ values }) => values.order === order));
    assert.deepEqual([quick.length, slow.length, slow[1].id], [1, 2, slow[0].id]);
    assert.equal(asked.length, 2);
    assert.deepEqual(
      asked[0].tools.map((tool) => tool.function.name),
      tools.only,
    );
    const [, calling, ...results] = asked[1].messages;
    assert.deepEqual(calling, CALLING);
    assert.deepEqual(
      results.map(({ content }) => content),
      ['Seen by [key]', 'Delivered.'],
    );
    const holding = (text) =>
      globSync(made.path('out/**')).filter((path) => statSync(path).isFile() && readFileSync(path).includes(text));
    assert.deepEqual(holding(KEY), []);
    assert.ok(holding(CALLING.reasoning_content).some((path) => path.includes('ledger')));
    assert.ok(holding(CALLING.reasoning_content).every((path) => !path.includes('release')));
  });

  it('offers each row its own tools, under tools.column', async () => {
    const rows = promptRows(2).map((row, n) => ({ ...row, kit: [{ name: `tool_${n}` }] }));
    writeFileSync(made.path('own.json'), JSON.stringify(rows));
    made.setJob({ prompts: { source: 'own.json' }, tools: { column: 'kit' }, maxMessages: 2 });
    const { status, stderr } = await made.run();
    assert.equal(status, 0, stderr);
    const used = (await made.rows()).map(({ messages }) => messages.find(({ role }) => role === 'tool').name);
    assert.deepEqual(used, ['tool_0', 'tool_1']);
  });

  it('refuses bad tools before any call, and leaves no folder', async () => {
    writeFileSync(made.path('twice.json'), JSON.stringify([{ name: 'a' }, { name: 'a' }]));
    const kit = [{ name: 'a', parameters: { type: 'list' } }];
    writeFileSync(made.path('own.json'), JSON.stringify([{ prompt: 'Hello?', kit }]));
    const bad = [
      [{ tools: { source: 'twice.json' } }, /Two tools/],
      [{ tools: { column: 'kit' }, prompts: { source: 'own.json' } }, /not a valid JSON Schema/],
      [{ tools: { mcp: 'shop', only: ['find'] } }, /tools.only names "find"/],
      [{ tools: { mcp: 'bank', only: ['find'] } }, /COLLOQUY_MCP_BANK_URL/],
      [{ roles: { assistant: { body: { tools: [] } } } }, /tools do not go in "body"/],
    ];
    const options = { base: made.dir, env: { OPENAI_BASE_URL: made.endpoint.url, ...server.env() } };
    for (const [keys, message] of bad) {
      const job = Object.assign(JSON.parse(made.read('job.json')), keys);
      await assert.rejects(generate(job, options), { name: 'InputError', message });
    }
    assert.deepEqual([made.endpoint.books().requests, existsSync(made.path('out'))], [0, false]);
  });
});
