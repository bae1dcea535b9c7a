import { InputError } from '../core/errors.ts';
import { usdOf } from '../core/generate/job/cost.ts';
import { parseJob, type JobInput } from '../core/generate/job/schema.ts';
import { checkEndpoints, inspectJob } from '../core/generate/run/inspect-job.ts';
import { project, type Range } from '../core/generate/run/projection.ts';
import { castOpenings, type Opening } from '../core/generate/run/queue.ts';
import type { Ending, Script } from '../core/generate/self-play/conversation.ts';
import { checkDone } from '../core/generate/self-play/done-check.ts';
import { takeTurn } from '../core/generate/self-play/take-turn.ts';
import { TokenCaps } from '../core/generate/self-play/token-caps.ts';
import type { Turn } from '../core/generate/self-play/turn.ts';
import { Models } from '../core/model/models.ts';
import { tokensOf, type Spend } from '../core/model/spend.ts';
import { openAccess } from '../core/storage/folder/file-access.ts';
import { Database } from '../core/storage/tables/database.ts';
import type { GenerateOptions } from './generate.ts';

export interface PreviewedConversation {
  promptId: string;
  script: Script;
  turns: Turn[];
  spend: Spend[];
  ending?: Ending;
}

export interface PreviewOptions extends Pick<GenerateOptions, 'base' | 'env' | 'signal' | 'onNotice' | 'onDownload'> {
  /** From 2 to 100. The default is 5. */
  count?: number;
  /** Called at the start, and whenever one of the conversations has grown or ended. */
  onChange?: (conversations: readonly PreviewedConversation[]) => void;
}

export interface Preview {
  conversations: PreviewedConversation[];
  planned: number;
  /** For the whole job. `usd` needs a price for every model. */
  tokens: Range;
  usd?: Range;
}

/** Plays a sample of a job's conversations, without Temporal and without touching its output folder. */
export async function preview(input: JobInput, options: PreviewOptions = {}): Promise<Preview> {
  const { base = '.', env = process.env, count = 5, signal, onChange } = options;
  const job = parseJob(input);
  if (!Number.isInteger(count) || count < 2 || count > 100)
    throw new InputError('The count must be a whole number from 2 to 100.');
  checkEndpoints(job, env);

  const { planned, cast } = await Database.with({}, async (db) => {
    const found = await inspectJob(db, job, { access: openAccess(base), signal, onProgress: options.onDownload });
    // From all over the file, whose first rows are often not typical of it.
    const openings = await db.all<Opening>(`
      SELECT sample.promptId, prompt, vars FROM (FROM plan ORDER BY md5(promptId) LIMIT ${count}) AS sample
      JOIN prompts ON prompts.ordinal = sourceRow ORDER BY sample.ordinal`);
    return {
      planned: found.planned,
      cast: await castOpenings(db, job, openings, { from: 'personas', count: found.personas.count }),
    };
  });

  const context = {
    models: new Models({ env, onNotice: options.onNotice, patienceMs: 2000 }),
    caps: new TokenCaps(),
    signal,
  };
  const conversations = cast.map(({ promptId, script }): PreviewedConversation => ({
    promptId,
    script,
    turns: [],
    spend: [],
  }));
  const waiting = [...conversations];
  async function playNext(): Promise<void> {
    for (let conversation; (conversation = waiting.shift());) {
      const { script, turns, spend } = conversation;
      while (!conversation.ending) {
        const role = turns.length % 2 === 0 ? 'assistant' : 'persona';
        const request = { ...script, settings: script.roles[role], earlier: turns };
        const result = await takeTurn(role, request, { ...context, state: { faults: [], spend: [] } });
        if (result.turn) turns.push(result.turn);
        spend.push(...result.spend);
        conversation.ending = result.ending ?? checkDone({ script, turns, historyBytes: 0 });
        onChange?.(conversations);
      }
    }
  }
  onChange?.(conversations);
  await Promise.all(conversations.slice(0, job.concurrency === 'auto' ? count : job.concurrency).map(playNext));

  const dollars = conversations.flatMap(({ spend }) => usdOf(spend, job.prices) ?? []);
  return {
    conversations,
    planned,
    tokens: project(
      conversations.map(({ spend }) => tokensOf(spend)),
      planned,
    ),
    usd: dollars.length === conversations.length ? project(dollars, planned) : undefined,
  };
}
