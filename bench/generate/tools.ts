import assert from 'node:assert/strict';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, Option } from 'commander';
import seedrandom from 'seedrandom';
import { note, print } from '../../client/terminal.ts';
import { counted, formatBytes, formatCount, formatDuration } from '../../core/format.ts';
import { openDataset } from '../../core/generate/run/conversation-tables.ts';
import type { Answer, InterceptedRequest } from '../../core/model/simulator/options.ts';
import { prose } from '../../core/model/simulator/prose.ts';
import { startSimulator } from '../../core/model/simulator/simulator.ts';
import { packagePath } from '../../core/package.ts';
import { table } from '../../core/storage/release/markdown.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { clientAt, listWorkflows } from '../../test/support/temporal.ts';
import { positive } from './arguments.ts';
import { EmbeddedRun } from './embedded-run.ts';
import { inventInputs, writeJob } from './inputs.ts';
import { residentBytes } from './processes.ts';
import { machine } from './results.ts';

const MESSAGES = 20;
const CALLS_PER_TURN = 8;
const RESULT_BYTES = 2000;
const REASONING_BYTES_PER_CALL = 30_000;
const MAX_MEMORY_BYTES = 2e9;
const ORDERS = ['sequential', 'parallel'] as const;
type Order = (typeof ORDERS)[number];

const TOOL = { name: 'look_up', parameters: { type: 'object', properties: { page: { type: 'integer' } } } };

const options = new Command('node bench/generate/tools.ts')
  .option('--conversations <count>', 'the size of each job', positive, 200)
  .addOption(new Option('--order <order>', "of a turn's calls (default: each in turn)").choices(ORDERS))
  .parse()
  .opts<{ conversations: number; order?: Order }>();

/** Answers as an assistant that thinks and calls tools, and as those tools. The simulator writes everything else. */
function heavyToolUse(order: Order): (request: InterceptedRequest) => Answer | undefined {
  const random = seedrandom.alea(order);
  let pages = 0;
  const reply = (message: object): Answer => ({ body: { choices: [{ message, finish_reason: 'stop' }] } });
  return ({ role, body: { messages, tools } }) => {
    if (role === 'tool') return reply({ content: prose(RESULT_BYTES, random) });
    const loop = messages.slice(messages.findLastIndex((message) => message.role === 'user'));
    if (!tools || loop.filter((message) => message.role === 'tool').length >= CALLS_PER_TURN) return undefined;
    const calls = Array.from({ length: order === 'parallel' ? CALLS_PER_TURN : 1 }, () => ({
      id: `call_${++pages}`,
      type: 'function',
      function: { name: TOOL.name, arguments: JSON.stringify({ page: pages }) },
    }));
    return reply({ reasoning_content: prose(calls.length * REASONING_BYTES_PER_CALL, random), tool_calls: calls });
  };
}

/** Runs the job, and looks at its processes and its closed workflows once a second. */
async function watch(run: EmbeddedRun) {
  const peak = { worker: 0, server: 0, both: 0, historyBytes: 0, historyEvents: 0 };
  const startedAt = performance.now();
  const running = run.generate();
  let server: ReturnType<EmbeddedRun['server']>;
  let client: ReturnType<typeof clientAt> | undefined;
  while (running.status === undefined) {
    await Promise.race([sleep(1000), running.ended]);
    server ??= run.server();
    if (server) client ??= clientAt(server.address);
    const [workerBytes = 0, serverBytes = 0] = await Promise.all([running.pid, server?.pid].map(residentBytes));
    peak.worker = Math.max(peak.worker, workerBytes);
    peak.server = Math.max(peak.server, serverBytes);
    peak.both = Math.max(peak.both, workerBytes + serverBytes);
    const listing = client?.withDeadline(Date.now() + 2000, () =>
      listWorkflows(client, 'WorkflowType = "conversation"'),
    );
    for (const { historySize = 0, historyLength } of (await listing?.catch(() => [])) ?? []) {
      peak.historyBytes = Math.max(peak.historyBytes, historySize);
      peak.historyEvents = Math.max(peak.historyEvents, historyLength);
    }
  }
  await client?.connection.close();
  assert.equal(running.status, 0, `the exit status of generate: see ${run.log}`);
  return { ...peak, seconds: (performance.now() - startedAt) / 1000 };
}

function countTurns(run: EmbeddedRun) {
  const count = (condition: string) => `sum(len(list_filter(turns, lambda t: ${condition})))::INTEGER`;
  return Database.with({}, async (db) => {
    const { conversations } = await openDataset(db, run.output);
    const [counts] = await db.all<{ results: number; thoughts: number; dropped: number }>(
      `SELECT ${count(`t.role = 'tool'`)} AS results, ${count('len(t.toolCalls) > 0')} AS thoughts,
         ${count('t.reasoningDropped')} AS dropped FROM ${conversations} WHERE status = 'done'`,
    );
    return counts ?? { results: 0, thoughts: 0, dropped: 0 };
  });
}

async function measure(order: Order): Promise<void> {
  const { conversations } = options;
  const cache = packagePath('.cache', 'bench');
  const folder = join(cache, `tools-${order}-${conversations}`);
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'tools.json'), JSON.stringify([TOOL]));
  const keys = { maxMessages: MESSAGES, tools: { source: 'tools.json', maxCalls: CALLS_PER_TURN } };
  await writeJob(folder, await inventInputs(cache, conversations), keys);
  note(`${counted(conversations, 'conversation')} with ${order} calls, in ${folder}`);

  const simulator = await startSimulator({ minMessages: MESSAGES + 1, intercept: heavyToolUse(order) });
  const run = new EmbeddedRun(folder, simulator.url);
  const seen = await watch(run).finally(() => simulator.close());
  const { results, thoughts, dropped } = await countTurns(run);
  print(
    table(
      [`${counted(conversations, 'conversation')}, ${order} calls`, machine()],
      [
        ['Time', `${formatDuration(seen.seconds)}, or ${(seen.seconds / conversations).toFixed(1)} s a conversation`],
        ['Peak memory of the worker', formatBytes(seen.worker)],
        ['Peak memory of the server', formatBytes(seen.server)],
        ['Peak memory of both', formatBytes(seen.both)],
        ['Largest history', `${formatBytes(seen.historyBytes)}, ${counted(seen.historyEvents, 'event')}`],
        ['Messages whose reasoning was dropped', `${formatCount(dropped)} of ${formatCount(thoughts)}`],
      ],
    ),
  );
  assert.equal(results, (conversations * CALLS_PER_TURN * MESSAGES) / 2, 'tool results in finished conversations');
  assert.ok(seen.both <= MAX_MEMORY_BYTES, `the worker and the server must fit in ${formatBytes(MAX_MEMORY_BYTES)}`);
}

for (const order of options.order ? [options.order] : ORDERS) await measure(order);
