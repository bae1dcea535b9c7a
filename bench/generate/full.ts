import { existsSync } from 'node:fs';
import { appendFile, mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { note, print } from '../../client/terminal.ts';
import { counted, formatBytes, formatCount, formatDuration, formatShare } from '../../core/format.ts';
import { readRun } from '../../core/generate/run/run-record.ts';
import { DEFAULT_OPTIONS } from '../../core/model/simulator/options.ts';
import { startSimulator } from '../../core/model/simulator/simulator.ts';
import { packagePath } from '../../core/package.ts';
import { table } from '../../core/storage/release/markdown.ts';
import { positive } from './arguments.ts';
import { EmbeddedRun } from './embedded-run.ts';
import { FULL_SIZE, inventInputs, writeJob } from './inputs.ts';
import { runParent } from './parent-history.ts';
import { residentBytes } from './processes.ts';
import { checkRelease } from './release-check.ts';
import { machine } from './results.ts';

const KILL_AT_SHARE = 0.45;
const SECONDS_AFTER_PLANNING = 30;

/** What happened in about a second. Kept on disk, so that a continued run reports on all of itself. */
interface Sample {
  phase: 'starting' | 'calling' | 'releasing';
  seconds: number;
  conversations: number;
  calls: number;
  repeated: number;
  workerBytes: number;
  serverBytes: number;
  databaseBytes: number;
  kills: number;
}

const options = new Command('npm run bench:full --')
  .option('--prompts <count>', `default: ${FULL_SIZE.prompts}, or 2000000 with --plan`, positive)
  .option('--latency <ms>', "the endpoint's median", positive)
  .option('--messages <most>', 'the longest conversation: 3, 5, 7 or 9', positive, 9)
  .option('--plan', `plans, calls for ${SECONDS_AFTER_PLANNING} s, and takes the parent through empty partitions`)
  .option('--fresh', 'starts over, where the default is to continue')
  .parse()
  .opts<{ prompts?: number; latency?: number; messages: number; plan?: true; fresh?: true }>();

const prompts = options.prompts ?? (options.plan ? 2_000_000 : FULL_SIZE.prompts);
const cache = packagePath('.cache', 'bench');
const folder = join(cache, `${options.plan ? 'plan' : 'full'}-${prompts}`);
const samplesPath = join(folder, 'samples.jsonl');
const endpoint = { ...DEFAULT_OPTIONS, latencyMs: options.latency ?? 0, maxMessages: options.messages };
const simulator = await startSimulator(endpoint);
const run = new EmbeddedRun(folder, simulator.url);

async function bytesIn(path: string): Promise<number> {
  const names = await readdir(path, { recursive: true }).catch(() => []);
  const sizes = await Promise.all(names.map((name) => stat(join(path, name)).catch(() => ({ size: 0 }))));
  return sizes.reduce((total, { size }) => total + size, 0);
}

type Quantity = Exclude<keyof Sample, 'phase'>;
const sum = (samples: Sample[], key: Quantity) => samples.reduce((total, sample) => total + sample[key], 0);
const peak = (samples: Sample[], key: Quantity) => samples.reduce((most, sample) => Math.max(most, sample[key]), 0);

/** Runs `colloquy generate` once, until it ends or `shouldKill`. */
async function generate(samples: Sample[], shouldKill: (done: number) => boolean): Promise<'ended' | 'killed'> {
  const running = run.generate();
  const atStart = simulator.books();
  let before = { ...atStart, at: performance.now() };
  let serverPid: number | undefined;
  while (running.status === undefined) {
    await Promise.race([sleep(1000), running.ended]);
    serverPid ??= run.server()?.pid;
    const [workerBytes = 0, serverBytes = 0] = await Promise.all([running.pid, serverPid].map(residentBytes));
    const databaseBytes = await bytesIn(run.output.private('server'));
    const done = sum(samples, 'conversations');
    const killing = shouldKill(done);
    const now = { ...simulator.books(), at: performance.now() };
    const hasCalled = before.served > atStart.served;
    const sample: Sample = {
      phase: done >= prompts ? 'releasing' : hasCalled ? 'calling' : 'starting',
      seconds: (now.at - before.at) / 1000,
      conversations: now.conversationsDone - before.conversationsDone,
      calls: now.served - before.served,
      repeated: now.repeated - before.repeated,
      workerBytes,
      serverBytes,
      databaseBytes,
      kills: Number(killing),
    };
    before = now;
    if (killing) {
      await running.kill();
      run.killServer();
    }
    samples.push(sample);
    await appendFile(samplesPath, `${JSON.stringify(sample)}\n`);
    if (killing) return 'killed';
    if (samples.length % 30 === 0) note(`${formatCount(done)} of ${formatCount(prompts)}`);
  }
  if (running.status !== 0) throw new Error(`colloquy generate ended with status ${running.status}: see ${run.log}`);
  return 'ended';
}

function peaks(samples: Sample[]): string[][] {
  return [
    ['Peak memory of the worker', formatBytes(peak(samples, 'workerBytes'))],
    ['Peak memory of the server', formatBytes(peak(samples, 'serverBytes'))],
    ["Peak size of the server's database", formatBytes(peak(samples, 'databaseBytes'))],
  ];
}

async function plan(): Promise<string[][]> {
  const samples: Sample[] = [];
  const startedAt = Date.now();
  const firstCallAt = () => simulator.books().firstCallAt ?? Infinity;
  await generate(samples, () => Date.now() > firstCallAt() + SECONDS_AFTER_PLANNING * 1000);
  const { slices, histories } = await runParent(join(folder, 'parent'), prompts);
  const longest = (key: 'events' | 'bytes') => Math.max(...histories.map((history) => history[key]));
  const plannedAt = (await stat(run.output.private('plans', '1', 'plan.parquet'))).mtimeMs;
  return [
    ['Planned after', `${((plannedAt - startedAt) / 1000).toFixed(1)} s`],
    ['First call after', `${((firstCallAt() - startedAt) / 1000).toFixed(1)} s`],
    [`Calls in the next ${SECONDS_AFTER_PLANNING} s`, formatCount(sum(samples, 'calls'))],
    ['Partitions, executions of the parent', `${formatCount(slices.length)}, ${histories.length}`],
    ["The parent's longest history", `${counted(longest('events'), 'event')}, ${formatBytes(longest('bytes'))}`],
    ...peaks(samples),
  ];
}

function ratesByTenth(samples: Sample[]): number[] {
  const tenths: Sample[][] = Array.from({ length: 10 }, () => []);
  let done = 0;
  for (const sample of samples) {
    if (sample.phase === 'calling') tenths[Math.min(9, Math.floor((10 * done) / prompts))]?.push(sample);
    done += sample.conversations;
  }
  return tenths.map((tenth) => sum(tenth, 'calls') / sum(tenth, 'seconds'));
}

async function full(): Promise<string[][]> {
  const lines = existsSync(samplesPath) ? (await readFile(samplesPath, 'utf8')).split('\n').slice(0, -1) : [];
  const samples = lines.map((line) => JSON.parse(line) as Sample);
  const kills = () => sum(samples, 'kills');
  while (!(await readRun(run.output))?.summary) {
    const outcome = await generate(samples, (done) => done >= KILL_AT_SHARE * prompts && kills() === 0);
    if (outcome === 'killed') note('Killed the command and its server. Starting again.');
  }
  note('Checking every row');
  const needed = await checkRelease(run.output, prompts, endpoint);
  const rates = ratesByTenth(samples);
  const releasing = samples.filter(({ phase }) => phase === 'releasing');
  return [
    ['Rows checked', formatCount(prompts)],
    ['Time', formatDuration(sum(samples, 'seconds'))],
    ['Of which the release', formatDuration(sum(releasing, 'seconds'))],
    ['Calls needed, served', `${formatCount(needed)}, ${formatCount(sum(samples, 'calls'))}`],
    [`Calls repeated after ${counted(kills(), 'kill')}`, formatCount(sum(samples, 'repeated'))],
    ['Calls a second, by tenth', rates.map((rate) => rate.toFixed(0)).join(', ')],
    ['Last tenth against the first', formatShare(rates[9] ?? NaN, rates[0] ?? NaN)],
    ...peaks(samples),
    ['Ledger', formatBytes(await bytesIn(run.output.private('ledger')))],
    ['Release', formatBytes(await bytesIn(run.output.release))],
  ];
}

if (options.fresh ?? options.plan) {
  run.killServer();
  await rm(folder, { recursive: true, force: true });
}
await mkdir(folder, { recursive: true });
note(`${counted(prompts, 'prompt')}, in ${folder}`);
await writeJob(folder, await inventInputs(cache, prompts));
print(table([counted(prompts, 'prompt'), machine()], await (options.plan ? plan() : full())));
await simulator.close();
