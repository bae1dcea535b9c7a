// Times the whole `colloquy combine` command against Python `datasets` doing the same mapping, and checks the rows agree.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Option, program } from 'commander';
import { UUID_NAMESPACE } from '../../core/combine/schema/mapping.ts';
import { UNIFIED_COLUMNS } from '../../core/combine/schema/unified-columns.ts';
import { formatBytes, formatCount } from '../../core/format.ts';
import { packagePath } from '../../core/package.ts';
import { table } from '../../core/storage/release/markdown.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { text } from '../../core/storage/tables/sql.ts';
import { python } from '../../test/support/python.ts';
import { positive } from '../generate/arguments.ts';
import { lastRites, launch, run } from '../generate/processes.ts';
import { CASES } from './raw-data.ts';

const { gb, only, peer, tenfold } = program
  .option('--gb <size>', 'gigabytes of each format', positive, 1)
  .addOption(new Option('--only <configs...>').choices(Object.keys(CASES)).default(Object.keys(CASES)))
  .option('--no-peer', 'leave Python out')
  .option('--tenfold', 'also convert ten times the size, which needs about 30 times --gb of disk')
  .parse()
  .opts();

const root = mkdtempSync(join(tmpdir(), 'colloquy-bench-'));
lastRites.add(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
const [raw, out, peerOut, peerCache] = ['raw', 'out', 'peer', 'cache'].map((name) => join(root, name));
const clear = (...paths) => paths.forEach((path) => rmSync(path, { recursive: true, force: true }));

/** The resident memory of a process and its descendants, the Temporal server among them. */
async function treeBytes(pid) {
  const { stdout } = await run('ps', ['-A', '-o', 'pid=,ppid=,rss=']);
  const all = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const below = (parent) =>
    all.reduce((sum, [id, above, kb]) => sum + (id === parent ? kb * 1024 : above === parent ? below(id) : 0), 0);
  return below(pid);
}

async function measure(command, env = {}) {
  // Otherwise this run would pay for writing out what the last step left in memory.
  await run('sync');
  const log = join(root, 'log');
  clear(log);
  const start = performance.now();
  const running = launch({ command, cwd: root, env, log });
  const ended = running.ended.then(() => (performance.now() - start) / 1000);
  let peak = 0;
  for (; running.status === undefined; await sleep(250)) peak = Math.max(peak, await treeBytes(running.pid));
  assert.equal(running.status, 0, readFileSync(log, 'utf8'));
  return { seconds: await ended, peak };
}

async function colloquy(name, bytes) {
  clear(raw, out);
  await CASES[name].make(join(raw, name), bytes);
  return measure([
    process.execPath,
    packagePath('dist', 'client', 'cli.js'),
    'combine',
    name,
    '--raw',
    raw,
    '--out',
    out,
  ]);
}

/** The number of rows, and a sum over them that ignores their order and their ids. */
function digest(folder) {
  const columns = UNIFIED_COLUMNS.slice(1).map(({ name }) => name);
  const sql = `SELECT count(*)::DOUBLE AS rows, sum(hash(${columns.join(', ')})) AS sum FROM read_parquet(${text(`${folder}/*.parquet`)})`;
  return Database.with({ memoryLimit: '4GB' }, (db) => db.one(sql));
}

const shown = ({ seconds, peak }) => `${seconds.toFixed(1)} s, ${formatBytes(peak)}`;
console.log(`${availableParallelism()} cores of ${cpus()[0].model}; load ${loadavg()[0].toFixed(1)} at the start\n`);
const rows = [];
for (const name of only) {
  const ours = await colloquy(name, gb * 1e9);
  const files = readdirSync(raw, { recursive: true })
    .map((path) => statSync(join(raw, path)))
    .filter((info) => info.isFile());
  const converted = await digest(join(out, 'release', 'data', name));
  const row = [
    CASES[name].format,
    formatBytes(files.reduce((sum, { size }) => sum + size, 0)),
    formatCount(converted.rows),
    shown(ours),
  ];
  if (peer) {
    const env = { HF_HOME: peerCache, HF_HUB_OFFLINE: '1', HF_DATASETS_OFFLINE: '1', HF_HUB_DISABLE_TELEMETRY: '1' };
    const theirs = await measure(
      [python(), packagePath('bench', 'combine', 'peer.py'), name, raw, peerOut, UUID_NAMESPACE],
      env,
    );
    assert.deepEqual(await digest(peerOut), converted, 'The two give different rows.');
    clear(peerOut, peerCache);
    row.push(shown(theirs), `${(theirs.seconds / ours.seconds).toFixed(1)}×`);
  }
  if (tenfold) row.push(shown(await colloquy(name, gb * 1e10)));
  console.error(row.join(' | '));
  rows.push(row);
}
const header = [
  'Raw format',
  'Size',
  'Rows',
  'Colloquy',
  ...(peer ? ['datasets', 'Speed-up'] : []),
  ...(tenfold ? ['Colloquy, ten times the size'] : []),
];
console.log(table(header, rows));
const small = await colloquy('shp', 1e7);
console.log(
  `\n${formatCount((await digest(join(out, 'release', 'data', 'shp'))).rows)} rows, start-up included: ${shown(small)}`,
);
