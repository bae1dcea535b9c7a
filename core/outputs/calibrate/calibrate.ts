import { setMaxListeners } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { sourceNamed } from '../../combine/catalog.ts';
import { InputError } from '../../errors.ts';
import { counted, formatCount } from '../../format.ts';
import { usdOf } from '../../generate/job/cost.ts';
import { parseJob, type Job, type JobInput } from '../../generate/job/schema.ts';
import { checkEndpoints } from '../../generate/run/job-endpoints.ts';
import { readRun } from '../../generate/run/run-record.ts';
import type { Contender } from '../../generate/self-play/conversation.ts';
import { INSTRUCTIONS } from '../../generate/self-play/instructions.ts';
import { TokenCaps } from '../../generate/self-play/token-caps.ts';
import { McpServers } from '../../generate/tools/mcp-servers.ts';
import type { Environment } from '../../model/endpoints.ts';
import { Models } from '../../model/models.ts';
import type { Failure } from '../../model/outcome.ts';
import { tokensOf, type Spend } from '../../model/spend.ts';
import { withLock } from '../../storage/folder/lock.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import { AnswerLog, type Attempt } from './answer-log.ts';
import { figuresOf, type Figures } from './figures.ts';
import { sampleHumanPairs, type HumanPair } from './human-pairs.ts';
import { comparePair, isSettled, pairJudgeOf, type PairJudge } from './pair-judge.ts';

const MAX_PAIRS = 10_000;
/** The endpoint's own limit is found as in a run. This only bounds the calls that wait for it. */
const MAX_OPEN_COMPARISONS = 256;
const ORDERS = ['assistant', 'rival'] as const;

export interface CalibrateOptions {
  /** A folder that `combine` wrote. */
  against: string;
  /**
   * How many pairs to judge, up to 10,000. Each takes two calls.
   * @default 200
   */
  count?: number;
  /** The folder that `against` and the job's `output` are relative to. */
  base?: string;
  env?: Environment;
  /** Starts no more calls. Those in flight are stored first, and then the promise rejects. */
  signal?: AbortSignal;
  onNotice?: (notice: string) => void;
  /** Counts comparisons, of which each pair has two. */
  onProgress?: (done: number, total: number) => void;
}

export interface Spent {
  calls: number;
  tokens: number;
  usd?: number;
  /** Whether some replies carried no usage. */
  estimated: boolean;
}

export interface Calibration extends Figures {
  model: string;
  hosts: string[];
  /** The datasets whose people chose the winners. */
  sources: { name: string; url: string; pairs: number }[];
  /** One for each pair that could not be judged. No figure includes those pairs. */
  failures: Failure[];
  /** What this call spent, and what the sample has cost over all calls. */
  spent: { now: Spent; inAll: Spent };
  /** The file that holds the judge's answers and reasons. */
  path: string;
}

interface Comparison {
  pair: HumanPair;
  first: Contender;
}

/**
 * Measures a job's judge against people's preferences. Its answers are kept in the job's output folder, so none is paid
 * for twice.
 *
 * @example
 * const { agreement, findings } = await calibrate(job, { against: 'runs/public' });
 */
export async function calibrate(input: JobInput, options: CalibrateOptions): Promise<Calibration> {
  const { against, count = 200, base = '.', env = process.env, signal, onNotice } = options;
  const job = parseJob(input);
  if (!against) throw new InputError('Set "against" to a folder that "colloquy combine" wrote.');
  if (!Number.isInteger(count) || count < 1 || count > MAX_PAIRS) {
    throw new InputError(`The count must be a whole number from 1 to ${formatCount(MAX_PAIRS)}.`);
  }
  const folder = new OutputFolder(resolve(base, job.output));
  const pairs = await sampleHumanPairs(new OutputFolder(resolve(base, against)), count, signal);
  const sources = [...Map.groupBy(pairs, ({ source }) => source)]
    .map(([name, { length }]) => ({ name, url: sourceNamed(name).url, pairs: length }))
    .sort((a, b) => b.pairs - a.pairs);
  const hosts = await judgeHosts(job, env, folder);
  const judge = pairJudgeOf(job, (await readRun(folder))?.instructions ?? INSTRUCTIONS);
  const { model } = judge.settings;

  await folder.create('generate');
  const path = folder.private('calibration', `${judge.id}.jsonl`);
  await mkdir(dirname(path), { recursive: true });

  async function judgeSample(): Promise<Calibration> {
    await using log = await AnswerLog.open(path);
    const attemptsAt = ({ pair, first }: Comparison): Attempt[] => log.attemptsAt(pair.id, first);
    const all = pairs.flatMap((pair) => ORDERS.map((first) => ({ pair, first })));
    const before = new Set(all.flatMap(attemptsAt));
    const missing = all.filter((comparison) => !isSettled(attemptsAt(comparison).at(-1), judge));
    const size = `${counted(pairs.length, 'pair')}${pairs.length < count ? ' (all that the folder has)' : ''}`;
    onNotice?.(
      `Judging ${size} in both orders: ${counted(missing.length, 'new call')} to ${model} at ${hosts.join(', ')}.`,
    );
    for (const note of judge.notes) onNotice?.(note);
    let done = all.length - missing.length;
    await compareAll(missing, { job, judge, log }, options, () => options.onProgress?.(++done, all.length));

    const results = pairs.map((pair) => {
      const answers = ORDERS.flatMap((first) => attemptsAt({ pair, first }).at(-1) ?? []);
      const choices = answers.flatMap(({ preference }) => preference?.better ?? []);
      return { ...pair, choices, failure: answers.find(({ failure }) => failure)?.failure };
    });
    const attempts = all.flatMap(attemptsAt);
    const added = attempts.filter((attempt) => !before.has(attempt));
    return {
      model,
      hosts,
      sources,
      ...figuresOf(results.filter(({ failure }) => !failure)),
      failures: results.flatMap(({ failure }) => failure ?? []),
      spent: { now: spentOn(added, job), inAll: spentOn(attempts, job) },
      path,
    };
  }
  // A second calibration of the same judge waits here, and then finds the answers.
  return withLock(`${path}.lock`, judgeSample, signal);
}

/** Only the judge is called, so the check is made as if it played every role. */
async function judgeHosts(job: Job, env: Environment, folder: OutputFolder): Promise<string[]> {
  const { judge } = job.roles;
  const roles = { assistant: judge, persona: judge, judge, tool: judge };
  const [destination] = await checkEndpoints({ ...job, roles, tools: undefined }, env, folder);
  return destination?.hosts ?? [];
}

/** After an error or an abort no comparison starts, and those in flight are logged before this throws. */
async function compareAll(
  comparisons: Comparison[],
  { job, judge, log }: { job: Job; judge: PairJudge; log: AnswerLog },
  { env = process.env, signal: outerSignal, onNotice }: CalibrateOptions,
  onCompared: () => void,
): Promise<void> {
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, ...(outerSignal ? [outerSignal] : [])]);
  setMaxListeners(0, signal);
  await using mcpServers = new McpServers(env);
  const context = {
    models: new Models({ env, onNotice, patienceMs: 5000 }),
    mcpServers,
    caps: new TokenCaps(),
    signal,
  };
  const waiting = comparisons.values();
  async function compareWaiting(): Promise<void> {
    for (const comparison of waiting) {
      await comparePair(judge, comparison, log, context);
      onCompared();
    }
  }
  const length = Math.min(job.concurrency === 'auto' ? MAX_OPEN_COMPARISONS : job.concurrency, comparisons.length);
  await Promise.all(Array.from({ length }, () => compareWaiting().catch((error: unknown) => failed.abort(error))));
  failed.signal.throwIfAborted();
}

function spentOn(attempts: Attempt[], { prices }: Job): Spent {
  const spend: Spend[] = attempts.flatMap((attempt) => attempt.spend);
  return {
    calls: spend.reduce((sum, { calls }) => sum + calls, 0),
    tokens: tokensOf(spend),
    usd: usdOf(spend, prices),
    estimated: spend.some(({ estimated }) => estimated),
  };
}
