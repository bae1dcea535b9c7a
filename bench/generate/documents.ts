// Times the first call of a job that has 10,000 Markdown briefs of 20 KB, with 100 conversations for each.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import seedrandom from 'seedrandom';
import { print } from '../../client/terminal.ts';
import { formatBytes } from '../../core/format.ts';
import { prose } from '../../core/model/simulator/prose.ts';
import { startSimulator } from '../../core/model/simulator/simulator.ts';
import { packagePath } from '../../core/package.ts';
import { EmbeddedRun } from './embedded-run.ts';
import { inventInputs, writeJob } from './inputs.ts';
import { residentBytes, until } from './processes.ts';
import { machine } from './results.ts';

const cache = packagePath('.cache', 'bench');
const folder = join(cache, 'documents');
await rm(join(folder, 'out'), { recursive: true, force: true });
if (await mkdir(join(folder, 'help'), { recursive: true })) {
  const random = seedrandom.alea('documents');
  for (let n = 0; n < 10_000; n++)
    await writeFile(join(folder, 'help', `${n}.md`), `# Article ${n}\n\n${prose(20_000, random)}\n`);
}
await writeJob(folder, await inventInputs(cache, 6000), {
  prompts: { source: 'help/*.md', use: 'brief', repeat: 100 },
  roles: { assistant: { system: 'Answer from this article: {{prompt}}' } },
});

const simulator = await startSimulator({ latencyMs: 2000 });
const run = new EmbeddedRun(folder, simulator.url);
const [startedAt, running] = [Date.now(), run.generate()];
let peakBytes = 0;
await until(
  async () => {
    peakBytes = Math.max(peakBytes, await residentBytes(running.pid));
    return simulator.books().firstCallAt ?? running.status !== undefined;
  },
  300,
  200,
);
await running.kill();
run.killServer();
const { firstCallAt } = simulator.books();
await simulator.close();
if (!firstCallAt) throw new Error(`No call was made. See ${run.log}`);
print(
  `First call after ${((firstCallAt - startedAt) / 1000).toFixed(1)} s, with a peak of ${formatBytes(peakBytes)}.\n${machine()}`,
);
