import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Books, type Simulator, startSimulator } from '../../core/model/simulator/simulator.ts';
import { type Running, until } from './processes.ts';
import type { Scenario } from './scenarios.ts';
import type { Tool, Trial } from './tool.ts';

/** Conversations have 3, 5, 7 or 9 messages, equally often, and the first message is not a call. */
const CALLS_A_CONVERSATION = 5;
const FIRST_CALL_SECONDS = 180;
const STALL_SECONDS = 45;

export interface Figures {
  firstCallSeconds: number;
  /** After the warm-up, from useful calls, so that a tool which works stage by stage gets credit for open conversations. */
  conversationsAMinute: number;
  callsASecond: number;
  /** The same, warm-up included. */
  conversationsAMinuteFromStart: number;
  /** Useful slot-time over capacity, in the steady state. For a token limit, tokens served over tokens allowed. */
  busy: number;
  /** Of all requests, warm-up included. */
  rejected: number;
  repeated: number;
  prefixReuse: number;
  /** Of the whole machine after the warm-up. Near 1 beside other runs, the figures are not the tool's own. */
  machineLoad: number;
  books: Books;
  /** One reading a second, to see how a run went. */
  timeline: { at: number; useful: number; rejected: number; inFlight: number }[];
}

export interface Measurement {
  figures?: Figures;
  /** Why the tool did not run for the whole time. */
  trouble?: string;
}

type Reading = Books & { at: number; cpuIdle: number; cpuAll: number };

function read(simulator: Simulator): Reading {
  const books = simulator.books();
  const times = cpus().map((cpu) => cpu.times);
  return {
    ...books,
    at: (Date.now() - (books.firstCallAt ?? 0)) / 1000,
    cpuIdle: times.reduce((sum, { idle }) => sum + idle, 0),
    cpuAll: times.flatMap((core) => Object.values(core)).reduce((sum, ms) => sum + ms),
  };
}

/** What `value` grew by, over the steps between readings that begin at a time that `counts`. */
function growth(readings: Reading[], counts: (at: number) => boolean, value: (reading: Reading) => number): number {
  return readings.reduce((sum, reading, index) => {
    const before = readings[index - 1];
    return before && counts(before.at) ? sum + value(reading) - value(before) : sum;
  }, 0);
}

function figuresOf(scenario: Scenario, readings: Reading[], books: Books, startedAt: number): Figures {
  const isWarm = (at: number) => at >= scenario.warmUp;
  const isSteady = (at: number) =>
    isWarm(at) && !scenario.events?.some((event) => at >= event.at - 1 && at < event.at + event.settle);
  const warm = (key: 'useful' | 'at' | 'cpuIdle' | 'cpuAll') => growth(readings, isWarm, (reading) => reading[key]);
  const steady = (value: (reading: Reading) => number) => growth(readings, isSteady, value);
  const { tokensPerMinute = Infinity } = scenario.endpoint;
  const callsASecond = warm('useful') / warm('at');
  return {
    firstCallSeconds: ((books.firstCallAt ?? NaN) - startedAt) / 1000,
    conversationsAMinute: (60 * callsASecond) / CALLS_A_CONVERSATION,
    callsASecond,
    conversationsAMinuteFromStart: (60 * books.useful) / (readings.at(-1)?.at ?? NaN) / CALLS_A_CONVERSATION,
    busy:
      tokensPerMinute < Infinity
        ? steady((r) => r.inputTokens + r.outputTokens) / steady((r) => (r.at * tokensPerMinute) / 60)
        : steady((r) => r.usefulMs) / steady((r) => r.capacityMs),
    rejected: books.rejected / books.requests,
    repeated: books.repeated,
    prefixReuse: books.cachedTokens / books.resentTokens,
    machineLoad: 1 - warm('cpuIdle') / warm('cpuAll'),
    books,
    timeline: readings.map(({ at, useful, rejected, inFlight }) => ({ at, useful, rejected, inFlight })),
  };
}

/** Runs one tool against a simulator of its own. `underWay` is called once its start-up is over. */
export async function measure(tool: Tool, setting: Omit<Trial, 'url'>, underWay: () => void): Promise<Measurement> {
  const { scenario } = setting;
  const simulator = await startSimulator(scenario.endpoint);
  const trial = { ...setting, url: simulator.url };
  const startedAt = Date.now();
  let running: Running | undefined;
  try {
    running = await tool.start(trial);
    await until(() => simulator.books().firstCallAt ?? running?.status !== undefined, FIRST_CALL_SECONDS);
    underWay();
    if (!simulator.books().firstCallAt) return { trouble: `made no call (status ${running.status ?? 'none'})` };

    const events = [...(scenario.events ?? [])];
    const readings = [read(simulator)];
    let trouble: string | undefined;
    for (let at = 0; at < scenario.seconds; at = readings.at(-1)?.at ?? 0) {
      const change = events[0] && events[0].at <= at ? events.shift()?.change : undefined;
      if (change === 'kill') {
        await running.kill();
        running = await tool.start(trial);
      } else if (change) simulator.configure(change);
      await sleep(1000);
      readings.push(read(simulator));
      if (running.status !== undefined) trouble ??= `ended with status ${running.status} after ${Math.round(at)} s`;
    }
    const last = readings.findLast(
      ({ inFlight }, index) => inFlight > 0 || readings[index - 1]?.served !== readings[index]?.served,
    );
    if (last && scenario.seconds - last.at > STALL_SECONDS) trouble ??= `made no call after ${Math.round(last.at)} s`;
    return { figures: figuresOf(scenario, readings, simulator.books(), startedAt), trouble };
  } finally {
    underWay();
    await running?.kill();
    await simulator.close();
  }
}
