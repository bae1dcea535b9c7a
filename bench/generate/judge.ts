// Runs a judged job with one endpoint for the judge and another for the rest, and measures how busy the slower one stays.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { note, print } from '../../client/terminal.ts';
import { formatShare } from '../../core/format.ts';
import { packagePath } from '../../core/package.ts';
import { startSimulator, type SimulatorOptions } from '../../core/model/simulator/simulator.ts';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { CLI, EmbeddedRun } from './embedded-run.ts';
import { inventInputs, writeJob } from './inputs.ts';
import { until } from './processes.ts';
import { machine } from './results.ts';

const PROMPTS = 6000;
const WARM_UP_SECONDS = 20;
const MEASURED_SECONDS = 25;
const MIN_BUSY = 0.95;

type Endpoint = 'judge' | 'rest';

/** By the endpoint that is slower. A conversation takes five calls of the rest on average, and one of the judge. */
const SCENARIOS: Record<Endpoint, Record<Endpoint, Partial<SimulatorOptions>>> = {
  judge: { judge: { slots: 8, latencyMs: 2000 }, rest: { slots: 64, latencyMs: 1000 } },
  rest: { judge: { slots: 32, latencyMs: 2000 }, rest: { slots: 24, latencyMs: 1000 } },
};

const cache = packagePath('.cache', 'bench');
await mkdir(cache, { recursive: true });
const inputs = await inventInputs(cache, PROMPTS);
await temporalBinary(note);

/** Whether the slower endpoint was busy enough. */
async function measureWithSlower(slower: Endpoint): Promise<boolean> {
  const judge = await startSimulator(SCENARIOS[slower].judge);
  const rest = await startSimulator(SCENARIOS[slower].rest);
  const folder = await mkdtemp(join(cache, 'judge-'));
  await writeJob(folder, inputs, { judge: true, roles: { judge: { endpoint: 'judge' } } });
  const embedded = new EmbeddedRun(folder, rest.url, join(cache, `judge-slower-${slower}.log`));
  const running = embedded.launch([...CLI, 'generate', 'job.json'], { COLLOQUY_ENDPOINT_JUDGE_URL: judge.url });
  try {
    await until(() => rest.books().firstCallAt ?? running.status !== undefined, 60);
    if (!rest.books().firstCallAt) throw new Error(`The run made no call: see ${embedded.log}`);
    await sleep(WARM_UP_SECONDS * 1000);
    const before = { judge: judge.books(), rest: rest.books() };
    await sleep(MEASURED_SECONDS * 1000);
    const after = { judge: judge.books(), rest: rest.books() };

    const growth = (endpoint: Endpoint, key: 'usefulMs' | 'capacityMs' | 'useful'): number =>
      after[endpoint][key] - before[endpoint][key];
    const busy = (endpoint: Endpoint): number => growth(endpoint, 'usefulMs') / growth(endpoint, 'capacityMs');
    const perMinute = Math.round((60 * growth('judge', 'useful')) / MEASURED_SECONDS);
    print(`| ${slower} | ${formatShare(busy('judge'), 1)} | ${formatShare(busy('rest'), 1)} | ${perMinute} |`);
    return busy(slower) >= MIN_BUSY;
  } finally {
    await running.kill();
    embedded.killServer();
    await Promise.all([judge.close(), rest.close()]);
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

print('| Slower endpoint | Judge busy | Rest busy | Verdicts per minute |\n|---|---|---|---|');
const results = [await measureWithSlower('judge'), await measureWithSlower('rest')];
print(`\n${machine()}`);
if (results.includes(false)) {
  note(`The slower endpoint was less than ${formatShare(MIN_BUSY, 1)} busy. The runs' logs are in ${cache}.`);
  process.exitCode = 1;
}
