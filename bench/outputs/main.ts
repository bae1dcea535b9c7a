// Times what happens after generation, each step as a whole process:
//   npm run bench:outputs -- [--conversations 200000] [--only release,sft] [--keep FOLDER]
// The mix steps add a quarter as many combined rows, and decontaminate against a quarter as many evaluation prompts.
// --keep makes the data in FOLDER, or reuses what is there. Without it a temporary folder is used, and removed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { formatBytes, formatCount } from '../../core/format.ts';
import { packagePath } from '../../core/package.ts';
import { table } from '../../core/storage/release/markdown.ts';
import { cleanEnv } from '../../test/support/cli.ts';
import { python } from '../../test/support/python.ts';
import { scratch } from '../../test/support/scratch.ts';
import { inventRun } from './invented-run.ts';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { conversations: { ...text, default: '200000' }, only: text, keep: text } });
const home = resolve(values.keep ?? scratch());
const out = join(home, 'out');

// Node cannot ask for a child's peak memory; Python can.
const TIMER = `
import json, os, subprocess, sys, time
began = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": time.perf_counter() - began, "cpu": used.ru_utime + used.ru_stime, "peak": peak}))
sys.exit(os.waitstatus_to_exitcode(status))`;

function timed(command: string[]): { seconds: number; cpu: number; peak: number } {
  const options = { cwd: home, env: cleanEnv(), stdio: ['ignore', 'pipe', 'pipe'] };
  return JSON.parse(execFileSync(python(), ['-c', TIMER, ...command], options).toString());
}

const built = (path: string): string => JSON.stringify(pathToFileURL(packagePath('dist', path)));
const colloquy = (...args: string[]): string[] => [process.execPath, packagePath('dist/client/cli.js'), ...args];
const exporting = (format: string, file: string, more: string[] = []): string[] =>
  colloquy('export', out, ...more, '--format', format, '--out', `made/${file}`);
const MIXING = ['combined', '--mix', 'out=80%,oasst2=20%', '--decontaminate', 'evaluation.jsonl'];
const RELEASE = `
  import { OutputFolder } from ${built('core/storage/folder/output-folder.js')};
  import { writeReleaseWithReport } from ${built('core/outputs/report/release-with-report.js')};
  await writeReleaseWithReport(new OutputFolder(process.argv[1]), 1);`;
const ENRICH = {
  '--in': 'out/release/train.parquet',
  '--prompts': 'prompts.parquet',
  '--personas': 'personas.parquet',
  '--out': 'made/enriched.parquet',
};

/** A `fresh` step first deletes the quality results that an earlier step cached. The median of `times` runs is shown. */
const STEPS = {
  release: { command: [process.execPath, '--input-type=module', '-e', RELEASE, out], fresh: true },
  report: { command: colloquy('report', out) },
  'report-unscreened': { command: colloquy('report', out), fresh: true },
  sft: { command: exporting('sft', 'sft.jsonl') },
  mix: { command: exporting('sft', 'mix.jsonl', MIXING) },
  'mix-parquet': { command: exporting('sft', 'mix.parquet', MIXING) },
  unified: { command: exporting('unified', 'unified.parquet') },
  arrow: { command: exporting('arrow', 'unified.arrow') },
  debug: { command: exporting('debug', 'debug.jsonl') },
  enrich: { command: colloquy('enrich', ...Object.entries(ENRICH).flat()) },
  pandas: { command: [python(), packagePath('bench/outputs/enrich_with_pandas.py'), ...Object.values(ENRICH)] },
  help: { command: colloquy('--help'), times: 9 },
  status: { command: colloquy('status', out), times: 9 },
};

const names = values.only?.split(',') ?? Object.keys(STEPS);
if (!names.every((name) => name in STEPS)) throw new Error(`--only takes: ${Object.keys(STEPS).join(', ')}`);
if (!existsSync(out)) {
  mkdirSync(home, { recursive: true });
  const count = Number(values.conversations);
  console.log(`${formatCount(count)} conversations, ${formatBytes(await inventRun(home, count))} of generated text.`);
}
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}\n`);

const rows = [];
const seconds: Record<string, number> = {};
for (const name of names) {
  const { command, fresh = false, times = 1 } = STEPS[name];
  if (fresh) rmSync(join(out, 'private', 'quality'), { recursive: true, force: true });
  mkdirSync(join(home, 'made'), { recursive: true });
  const median = Array.from({ length: times }, () => timed(command)).sort((a, b) => a.seconds - b.seconds)[times >> 1];
  rmSync(join(home, 'made'), { recursive: true });
  seconds[name] = median.seconds;
  rows.push([name, median.seconds.toFixed(2), median.cpu.toFixed(1), formatCount(median.peak / 1e6)]);
  console.error(rows.at(-1).join('\t'));
}
console.log(table(['Step', 'Seconds', 'CPU seconds', 'Peak MB'], rows));
if (seconds.enrich && seconds.pandas)
  console.log(`\nenrich is ${(seconds.pandas / seconds.enrich).toFixed(1)} times as fast as pandas.`);
