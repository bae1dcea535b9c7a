import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until as cameTrue } from '../../bench/generate/processes.ts';
import { startSimulator } from '../../core/model/simulator/simulator.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { readParquet } from '../../core/storage/tables/sql.ts';
import { runCli, startCli } from './cli.ts';
import { jsonLines, scratch } from './scratch.ts';

export const promptRows = (count) =>
  Array.from({ length: count }, (_, n) => ({
    prompt_id: `p${n}`,
    prompt: `How would I repair wobbly table number ${n}?`,
  }));

const PERSONAS = [
  { uuid: 'a', persona: 'A night-shift baker who likes short answers.', age: 34 },
  { uuid: 'b', persona: 'A retired surveyor who checks every figure.', age: 71 },
  { uuid: 'c', persona: 'A pupil who collects bottle tops.', age: 9 },
];

/** A folder with prompts, personas and `job.json`, and a simulator to run it against. Close it when done. */
export async function project({ prompts = 6, job = {}, simulator = {}, env = {} } = {}) {
  const dir = scratch({
    'prompts.jsonl': jsonLines(Array.isArray(prompts) ? prompts : promptRows(prompts)),
    'personas.jsonl': jsonLines(PERSONAS),
  });
  const endpoint = await startSimulator({ replyBytes: 300, ...simulator });
  const base = {
    output: 'out',
    model: 'm',
    prompts: { source: 'prompts.jsonl' },
    personas: { source: 'personas.jsonl' },
    ...job,
  };
  const options = (more) => ({ cwd: dir, env: { OPENAI_BASE_URL: endpoint.url, ...env, ...more } });
  const children = [];
  const self = {
    dir,
    endpoint,
    path: (...parts) => join(dir, ...parts),
    read: (...parts) => readFileSync(join(dir, ...parts), 'utf8'),
    setJob: (changes) => writeFileSync(join(dir, 'job.json'), JSON.stringify({ ...base, ...changes })),
    run: (args = ['generate', 'job.json'], more = {}) => runCli(args, options(more)),
    start(args = ['generate', 'job.json'], more = {}) {
      children.push(startCli(args, options(more)));
      return children.at(-1);
    },
    status: async () => JSON.parse((await self.run(['status', 'out', '--json'])).stdout || '{}'),
    server: () => JSON.parse(self.read('out', 'private', 'server', 'server.json')),
    rows: (out = 'out') =>
      Database.with({}, (db) => db.all(`FROM ${readParquet(join(dir, out, 'release', 'train.parquet'))}`)),
    failures: () =>
      self
        .read('out', 'private', 'failures.jsonl')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    async close() {
      for (const { child } of children) child.kill('SIGTERM');
      await endpoint.close();
      await Promise.all(children.map(({ ended }) => ended));
    },
  };
  self.setJob({});
  return self;
}

/** Runs `test` on a project, and closes it whatever happens. */
export const withProject = (options, test) => async () => {
  const made = await project(options);
  await test(made).finally(() => made.close());
};

/** The first truthy value of `condition`. */
export async function until(condition, what = String(condition)) {
  let value;
  if (await cameTrue(async () => (value = await condition()), 90, 25)) return value;
  throw new Error(`Gave up waiting for: ${what}`);
}

/** An `intercept` that keeps calls in flight, from when `when` is true until `release()`. */
export function holdCalls(when = () => true) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const hold = {
    held: 0,
    release: () => release(),
    intercept: async (request) => {
      if (!when(request)) return;
      hold.held++;
      await released;
    },
  };
  return hold;
}

/** The generated messages in some rows, which is the fewest calls that can have made them. */
export const turnsIn = (rows) => rows.reduce((sum, row) => sum + row.turns - 1, 0);

/** Options for a project whose conversations all reach the point where `midway` holds them. */
export const LONG = { simulator: { minMessages: 5 } };

/** Starts the job, and waits until `count` conversations each have two paid turns and a third in flight. */
export async function midway(made, count = 6, env = {}) {
  const hold = holdCalls(({ body, role }) => role === 'assistant' && body.messages.length === 3);
  made.endpoint.configure({ intercept: hold.intercept });
  const running = made.start(undefined, env);
  await until(() => hold.held >= count);
  return { ...running, release: hold.release };
}

/** A command ended well, each of `count` prompts has its row, and the endpoint served each turn once. */
export async function assertWhole(made, { status, stderr }, count = 6) {
  assert.equal(status, 0, stderr);
  const rows = await made.rows();
  assert.deepEqual(
    rows.map((row) => row.prompt_id),
    promptRows(count).map((row) => row.prompt_id),
  );
  assert.equal(made.endpoint.books().served, turnsIn(rows));
}
