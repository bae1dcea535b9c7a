import { usdOf } from '../../generate/job/cost.ts';
import { sumOfSpend } from '../../generate/ledger/ledger-tables.ts';
import type { ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import { tokensOf, type Spend } from '../../model/spend.ts';

export interface Tally {
  label: string;
  count: number;
}

/** One step of running time. The pauses between runs are left out. */
export interface Step {
  /** Seconds from the first saved conversation to the end of this step. */
  seconds: number;
  conversationsPerMinute: number;
  /** What was spent from the start of the first run to the end of this step. */
  tokens: number;
  usd: number | undefined;
}

export interface RunFigures {
  accounts: { planned: number; rows: number; withheld: number; failed: number; notReached: number };
  /** How many conversations the built-in simulator wrote, and how many it judged. */
  simulated: number;
  simulatedVerdicts: number;
  lengths: Tally[];
  outcomes: Tally[];
  failures: (Tally & { example: string })[];
  timeline: Step[];
}

/** The figures that every job has. They come from summaries, so no conversation's text is read. */
export async function runFigures(dataset: ScreenedDataset): Promise<RunFigures> {
  const { db, outcomes, screened } = dataset;
  const count = (condition: string): string => `count(*) FILTER (${condition})::DOUBLE`;
  const all = `${outcomes} LEFT JOIN ${screened} USING (promptId)`;
  const { simulated, simulatedVerdicts, ...accounts } = await db.one<
    RunFigures['accounts'] & Pick<RunFigures, 'simulated' | 'simulatedVerdicts'>
  >(`
    SELECT count(*)::DOUBLE AS planned, ${count(`status = 'done' AND withheld IS NULL`)} AS rows,
      ${count('withheld IS NOT NULL')} AS withheld, ${count(`status = 'failed'`)} AS failed,
      ${count(`coalesce(status, 'open') = 'open'`)} AS notReached, ${count('simulated')} AS simulated,
      ${count('verdict.simulated')} AS simulatedVerdicts
    FROM ${all}`);
  return {
    accounts,
    simulated,
    simulatedVerdicts,
    lengths: await db.all(`
      SELECT messageCount::VARCHAR AS label, count(*)::DOUBLE AS count
      FROM ${outcomes} WHERE status = 'done' GROUP BY messageCount ORDER BY messageCount`),
    outcomes: await db.all(`
      SELECT CASE status WHEN 'done' THEN coalesce(withheld, endReason) WHEN 'failed' THEN 'failed' ELSE 'not reached' END
        AS label, count(*)::DOUBLE AS count
      FROM ${all} GROUP BY label ORDER BY count DESC, label`),
    failures: await db.all(`
      SELECT failure.kind AS label, count(*)::DOUBLE AS count, left(arg_min(failure.cause, ordinal), 300) AS example
      FROM ${outcomes} WHERE status = 'failed' GROUP BY label ORDER BY count DESC, label`),
    timeline: await timeline(dataset),
  };
}

const MAX_STEPS = 60;

async function timeline({ db, run: { job }, ledger }: ScreenedDataset): Promise<Step[]> {
  const timed = `
    WITH runs AS (SELECT run, min(savedAt) AS began, max(savedAt) - began AS lasted FROM ${ledger.executions} GROUP BY run),
      shifts AS (SELECT run, began - (sum(lasted) OVER (ORDER BY run) - lasted) AS shift FROM runs)
    SELECT (savedAt - shift) / 1000 AS seconds, status, spend FROM ${ledger.executions} JOIN shifts USING (run)`;
  const { total, saved } = await db.one<{ total: number | null; saved: number }>(
    `SELECT max(seconds) AS total, count(*)::DOUBLE AS saved FROM (${timed})`,
  );
  if (total === null) return [];
  // The steps divide the running time evenly. A shorter last step would look like a drop in throughput.
  const steps = Math.max(1, Math.min(MAX_STEPS, Math.floor(total), Math.ceil(saved / 4)));
  const length = Math.max(total, 1) / steps;
  const stepped = `SELECT least(floor(seconds / ${length}), ${steps - 1})::INTEGER AS step, * FROM (${timed})`;
  const finished = await db.all<{ step: number; count: number }>(
    `SELECT step, count(*)::DOUBLE AS count FROM (${stepped}) WHERE status = 'done' GROUP BY step`,
  );
  const spend = await db.all<Spend & { step: number }>(sumOfSpend(stepped, ['step']));
  return Array.from({ length: steps }, (_, step) => {
    const soFar = spend.filter((entry) => entry.step <= step);
    return {
      seconds: (step + 1) * length,
      conversationsPerMinute: ((finished.find((entry) => entry.step === step)?.count ?? 0) * 60) / length,
      tokens: tokensOf(soFar),
      usd: usdOf(soFar, job.prices),
    };
  });
}
