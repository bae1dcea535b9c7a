import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync, watch } from 'node:fs';

import seedrandom from 'seedrandom';
import { CLI, EmbeddedRun } from '../../bench/generate/embedded-run.ts';
import { inventInputs, writeJob } from '../../bench/generate/inputs.ts';
import { type Running, until } from '../../bench/generate/processes.ts';
import { checkManifest, checkRelease } from '../../bench/generate/release-check.ts';
import { readRun } from '../../core/generate/run/run-record.ts';
import { type Books, type Simulator, startSimulator } from '../../core/model/simulator/simulator.ts';
import { ChaosTools, type ToolCounts } from './chaos-tools.ts';

const RECOVERY_SECONDS = 45;
const FULL_RATE = 0.85;
/** A reply this recent may still have been on its way to Temporal, so its call counts as in flight. */
const IN_TRANSIT_MS = 250;
const STUCK_SECONDS = 180;

export const VICTIMS = ['command', 'worker', 'server', 'everything'] as const;

export interface Kill {
  victim: (typeof VICTIMS)[number];
  /** `save` is the instant that the ledger is written to, and `release` the instant that a draft appears. */
  during: 'calls' | 'save' | 'release';
}

export interface Chaos {
  folder: string;
  conversations: number;
  /** Spread evenly over the job. Those during the release come last. */
  kills: Kill[];
  seed: number;
  slots: number;
  latencyMs: number;
  /** The share of conversations that call the MCP server's tool. */
  toolShare: number;
  onKill?: (outcome: KillOutcome) => void;
}

export interface KillOutcome extends Kill {
  conversationsDone: number;
  inFlight: number;
  inTransit: number;
  /** Until the endpoint was fully busy again. Absent where too little work was left to tell. */
  recoverySeconds?: number;
}

export function drawKills(count: number, seed: number): Kill[] {
  const random = seedrandom(`kills ${seed}`);
  const inRelease: Kill[] = [
    { victim: 'command', during: 'release' },
    { victim: 'everything', during: 'release' },
  ];
  const earlier = Array.from({ length: count - inRelease.length }, (_, index): Kill => {
    const victim = VICTIMS[index % VICTIMS.length] as Kill['victim'];
    // A worker without the folder never saves.
    return { victim, during: victim !== 'worker' && random() < 0.5 ? 'save' : 'calls' };
  })
    .map((kill) => ({ kill, order: random() }))
    .toSorted((a, b) => a.order - b.order);
  return [...earlier.map(({ kill }) => kill), ...inRelease].slice(0, count);
}

/** `colloquy generate`, its server and one more worker. What dies is started again, as an operator would. */
class Fleet {
  command: Running;
  worker?: Running;
  #workerAddress?: string;
  readonly run: EmbeddedRun;

  readonly env: Record<string, string>;

  constructor(run: EmbeddedRun, env: Record<string, string>) {
    this.run = run;
    this.env = env;
    this.command = this.generate();
  }

  private generate(): Running {
    return this.run.launch([...CLI, 'generate', 'job.json', '--yes'], this.env);
  }

  async addWorker(): Promise<void> {
    assert.ok(await until(() => this.run.server(), STUCK_SECONDS), `no server started: see ${this.run.log}`);
    const address = this.run.server()?.address ?? '';
    if (this.worker && this.worker.status === undefined) {
      return assert.equal(address, this.#workerAddress, 'the server came back where its other workers cannot find it');
    }
    this.#workerAddress = address;
    this.worker = this.run.launch([...CLI, 'worker'], { ...this.env, TEMPORAL_ADDRESS: address });
  }

  async kill(victim: Kill['victim']): Promise<void> {
    const all = victim === 'everything';
    const dying = [(all || victim === 'command') && this.command, (all || victim === 'worker') && this.worker];
    const ended = dying.filter((running) => !!running).map((running) => running.kill());
    if (all || victim === 'server') this.run.killServer();
    await Promise.all(ended);
  }

  revive(): void {
    if (this.command.status !== undefined) this.command = this.generate();
  }
}

/** Keeps the last few seconds of the simulator's books. */
function recordBooks(simulator: Simulator): { ago(ms: number): Books; stop(): void } {
  const readings = [{ at: performance.now(), books: simulator.books() }];
  const timer = setInterval(() => {
    if (readings.push({ at: performance.now(), books: simulator.books() }) > 1000) readings.shift();
  }, 25);
  return {
    ago: (ms) => (readings.findLast(({ at }) => at <= performance.now() - ms) ?? readings[0])?.books as Books,
    stop: () => clearInterval(timer),
  };
}

function nextChangeIn(path: string): Promise<unknown> {
  const watcher = watch(path);
  return once(watcher, 'change', { signal: AbortSignal.timeout(STUCK_SECONDS * 1000) }).finally(() => watcher.close());
}

/** Runs a job through `kills`, and throws if a promise is broken. */
export async function runChaos(
  chaos: Chaos,
): Promise<{ outcomes: KillOutcome[]; books: Books; toolCalls: ToolCounts }> {
  const { folder, conversations, kills, seed, slots, latencyMs } = chaos;
  await writeJob(folder, await inventInputs(folder, conversations), { seed, tools: ChaosTools.JOB_KEY });
  await using tools = await ChaosTools.start(chaos.toolShare, latencyMs / 2);
  const simulator = await startSimulator({ slots, latencyMs, intercept: tools.intercept });
  const history = recordBooks(simulator);
  const run = new EmbeddedRun(folder, simulator.url);
  const fleet = new Fleet(run, tools.env);
  const done = () => simulator.books().conversationsDone;
  const drafts = () => (existsSync(run.output.private('drafts')) ? readdirSync(run.output.private('drafts')) : []);

  async function waitFor(what: string, condition: () => unknown, everyMs?: number): Promise<void> {
    let served = -1;
    while (!(await until(() => fleet.command.status !== undefined || condition(), STUCK_SECONDS, everyMs))) {
      assert.notEqual(simulator.books().served, served, `stuck while waiting for ${what}: see ${run.log}`);
      served = simulator.books().served;
    }
    assert.equal(fleet.command.status, undefined, `generate ended before ${what}: see ${run.log}`);
  }

  /** Seconds until the start of the first stretch at full rate. */
  async function recovery(killedAt: number): Promise<number | undefined> {
    const stretchMs = Math.max(2000, 6 * latencyMs);
    const stretchStart = () => (performance.now() - stretchMs - killedAt) / 1000;
    const nearlyOver = () => conversations - done() < 4 * slots;
    await waitFor('full rate', () => {
      const [before, now] = [history.ago(stretchMs), simulator.books()];
      const busy = (now.busyMs - before.busyMs) / (now.capacityMs - before.capacityMs);
      // Calls from before the kill keep the endpoint busy for a moment, whatever became of the run.
      return nearlyOver() || (stretchStart() > (2 * latencyMs) / 1000 && busy >= FULL_RATE);
    });
    return nearlyOver() ? undefined : stretchStart();
  }

  const outcomes: KillOutcome[] = [];
  const killTimes: number[] = [];
  try {
    const spacing = conversations / (kills.filter(({ during }) => during !== 'release').length + 2);
    for (const [index, kill] of kills.entries()) {
      await fleet.addWorker();
      if (kill.during === 'release') {
        const abandoned = drafts();
        await waitFor('the release', () => drafts().some((name) => !abandoned.includes(name)), 2);
      } else await waitFor(`kill ${index + 1}`, () => done() >= (index + 1) * spacing);
      if (kill.during === 'save') await nextChangeIn(run.output.private('ledger'));

      const killedAt = performance.now();
      killTimes.push(killedAt);
      const dying = fleet.kill(kill.victim);
      const { inFlight, served, conversationsDone } = simulator.books();
      const inTransit = served - history.ago(IN_TRANSIT_MS + performance.now() - killedAt).served;
      await dying;
      const outcome: KillOutcome = { ...kill, conversationsDone, inFlight, inTransit };
      if (existsSync(run.output.release)) await checkManifest(run.output);
      if (kill.during === 'release') assert.ok(!(await readRun(run.output))?.summary, 'the kill missed the release');
      fleet.revive();
      if (kill.during !== 'release') {
        await fleet.addWorker();
        outcome.recoverySeconds = await recovery(killedAt);
      }
      outcomes.push(outcome);
      chaos.onKill?.(outcome);
    }
    await waitFor('the last conversation', () => done() === conversations);
    await until(() => fleet.command.status !== undefined, STUCK_SECONDS);
    assert.equal(fleet.command.status, 0, `the exit status of the last generate: see ${run.log}`);

    const books = simulator.books();
    assert.equal(
      books.useful,
      await checkRelease(run.output, conversations, undefined, tools),
      'distinct turns served',
    );
    const toolCalls = tools.check(killTimes);
    const allowed = outcomes.reduce((sum, { inFlight, inTransit }) => sum + inFlight + inTransit, 0);
    assert.ok(books.repeated <= allowed, `${books.repeated} calls were repeated, but only ${allowed} were in flight`);
    const slow = outcomes.filter(({ recoverySeconds = 0 }) => recoverySeconds > RECOVERY_SECONDS);
    assert.deepEqual(slow, [], `full rate must return within ${RECOVERY_SECONDS} s`);
    return { outcomes, books, toolCalls };
  } finally {
    history.stop();
    await fleet.kill('everything');
    await simulator.close();
  }
}
