import { mkdir, rm, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { note, print } from '../../client/terminal.ts';
import { messageOf } from '../../core/errors.ts';
import { packagePath } from '../../core/package.ts';
import { toJson } from '../../core/storage/folder/durable-file.ts';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { positive } from './arguments.ts';
import { COLLOQUY_TOOLS, timeDemo } from './colloquy.ts';
import { inventInputs } from './inputs.ts';
import { measure } from './measure.ts';
import { PEER_TOOLS } from './peers.ts';
import { machine, type Result, resultsTable } from './results.ts';
import { rescaled, type Scenario, SCENARIOS } from './scenarios.ts';
import { textbook } from './textbook.ts';
import type { Tool } from './tool.ts';

const TOOLS: Record<string, Tool> = { ...COLLOQUY_TOOLS, textbook, ...PEER_TOOLS };
const COMPARISON = ['queue', 'throttle', 'flaky', 'killed', 'instant'];

const options = new Command('npm run bench --')
  .addOption(
    new Option('--scenarios <names...>', '"demo" times npm start')
      .choices([...Object.keys(SCENARIOS), 'demo'])
      .default(COMPARISON),
  )
  .addOption(new Option('--tools <names...>', 'default: those that the scenario compares').choices(Object.keys(TOOLS)))
  .option('--time-scale <factor>', "multiplies the endpoint's latency and the length of each run", positive, 1)
  .option('--duration <factor>', 'multiplies the length of each run only', positive, 1)
  .option('--concurrency <calls...>', 'tries each of these in place of the hand-tuned value')
  .option('--parallel <runs>', 'runs side by side against slow endpoints', positive, 2 * availableParallelism())
  .option('--keep', "keeps each tool's output as well as its log")
  .parse()
  .opts<{
    scenarios: string[];
    tools?: string[];
    timeScale: number;
    duration: number;
    concurrency?: string[];
    parallel: number;
    keep?: true;
  }>();

const cache = packagePath('.cache', 'bench');
const home = join(cache, 'results', new Date().toISOString().replaceAll(':', '-'));
await mkdir(home, { recursive: true });

function toolsOf(scenarioName: string): string[] {
  if (scenarioName === 'instant') return Object.keys(TOOLS);
  return COMPARISON.includes(scenarioName) ? ['colloquy', ...Object.keys(PEER_TOOLS)] : ['colloquy'];
}

interface Entry {
  alone?: boolean;
  run(underWay: () => void): Promise<void>;
}
const results: Result[] = [];

async function enter(name: string, scenario: Scenario, toolName: string, concurrency?: number): Promise<Entry> {
  const tool = TOOLS[toolName] as Tool;
  const inputs = await inventInputs(cache, scenario.prompts);
  const label = concurrency ? `${toolName}-${concurrency}` : toolName;
  const result: Result = { scenario: name, tool: label, version: await tool.prepare(inputs) };
  results.push(result);
  return {
    alone: scenario.alone,
    async run(underWay) {
      const folder = join(home, `${name}-${label}`);
      await mkdir(folder);
      note(`${name} (${scenario.about}): ${label}`);
      const trial = { scenario, inputs, folder, log: `${folder}.log`, concurrency };
      Object.assign(result, await measure(tool, trial, underWay).catch((error) => ({ trouble: messageOf(error) })));
      if (!options.keep) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

await temporalBinary(note);
const entries: Entry[] = [];
for (const name of options.scenarios) {
  const scenario = SCENARIOS[name];
  if (!scenario) continue;
  for (const tool of options.tools ?? toolsOf(name)) {
    for (const concurrency of (tool.endsWith('-tuned') && options.concurrency?.map(positive)) || [undefined]) {
      entries.push(await enter(name, rescaled(scenario, options.timeScale, options.duration), tool, concurrency));
    }
  }
}

// Starting up is the one part of a slow run that needs the processor, so runs start one after another.
const open = new Set<Promise<unknown>>();
for (const entry of entries.filter(({ alone }) => !alone)) {
  while (open.size >= options.parallel) await Promise.race(open);
  await new Promise<void>((underWay) => {
    const run: Promise<unknown> = entry.run(underWay).finally(() => open.delete(run));
    open.add(run);
  });
}
await Promise.all(open);
for (const entry of entries.filter(({ alone }) => alone)) await entry.run(() => undefined);
const demoSeconds = options.scenarios.includes('demo') ? await timeDemo(home) : undefined;

await writeFile(join(home, 'results.json'), toJson({ machine: machine(), options, demoSeconds, results }));
if (results.length > 0) print(`${resultsTable(results)}\n`);
if (demoSeconds !== undefined) print(`npm start: ${demoSeconds.toFixed(1)} s\n`);
print(machine());
note(`Logs and results.json: ${home}`);
if (results.some(({ tool, trouble }) => tool in COLLOQUY_TOOLS && trouble)) process.exitCode = 1;
