import { resolve } from 'node:path';
import { checkJob } from '../activities/check-job.ts';
import { InputError } from '../core/errors.ts';
import { usdOf } from '../core/generate/job/cost.ts';
import { parseJob, type Job, type JobInput } from '../core/generate/job/schema.ts';
import { withheldReason } from '../core/generate/quality/withheld-reason.ts';
import { toRecord } from '../core/generate/run/assignment.ts';
import { castConversations, placedPersonas } from '../core/generate/run/casting.ts';
import type { PlanRow } from '../core/generate/run/inspect-job.ts';
import { checkEndpoints } from '../core/generate/run/job-endpoints.ts';
import { project, projectTarget, type Range } from '../core/generate/run/projection.ts';
import type { Conversation, Ending } from '../core/generate/self-play/conversation.ts';
import { INSTRUCTIONS } from '../core/generate/self-play/instructions.ts';
import { endReasonOf, nextSteps } from '../core/generate/self-play/next-step.ts';
import { play } from '../core/generate/self-play/play.ts';
import { rubricOf } from '../core/generate/self-play/script.ts';
import { TokenCaps } from '../core/generate/self-play/token-caps.ts';
import { McpServers } from '../core/generate/tools/mcp-servers.ts';
import { Models } from '../core/model/models.ts';
import { tokensOf } from '../core/model/spend.ts';
import { openAccess } from '../core/storage/folder/file-access.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { Database } from '../core/storage/tables/database.ts';
import type { GenerateOptions, Plan } from './generate.ts';

export interface PreviewedConversation extends Conversation {
  promptId: string;
  /** The length of the persona's own description, with which the profile starts. */
  personaLength: number;
  /** Set once it is over. */
  ending?: Ending;
  /** Why it would be withheld from the release, if it would. */
  withheld?: string;
}

export interface PreviewOptions extends Pick<GenerateOptions, 'base' | 'env' | 'signal' | 'onNotice' | 'onDownload'> {
  /**
   * How many conversations to play, from 2 to 100.
   * @default 5
   */
  count?: number;
  /** Called once the inputs are checked, before anything is paid for. */
  onPlan?: (plan: Plan) => void;
  /** Called at the start, and whenever one of the conversations has grown or ended. */
  onChange?: (conversations: readonly PreviewedConversation[]) => void;
}

export interface Preview {
  conversations: PreviewedConversation[];
  planned: number;
  /** For a job with a target: how many of the sample passed, and the conversations that reaching it is likely to take. */
  target?: { rows: number; accepted: number; conversations: Range };
  /** For the whole job, or up to its target. `usd` needs a price for every model. */
  tokens: Range;
  usd?: Range;
  /** Whether some replies carried no usage, so that even the sample's tokens are an estimate. */
  estimated: boolean;
}

/** Plays a sample of a job's conversations, without Temporal and without writing to its output folder. */
export async function preview(input: JobInput, options: PreviewOptions = {}): Promise<Preview> {
  const { env = process.env, count = 5, signal, onChange } = options;
  const job = parseJob(input);
  if (!Number.isInteger(count) || count < 2 || count > 100)
    throw new InputError('The count must be a whole number from 2 to 100.');
  const { plan, conversations } = await sample(job, count, options);
  options.onPlan?.(plan);

  await using mcpServers = new McpServers(env);
  const models = new Models({ env, onNotice: options.onNotice, patienceMs: 2000 });
  const context = { models, mcpServers, caps: new TokenCaps(), signal };
  const waiting = conversations.values();
  async function playWaiting(): Promise<void> {
    for (const conversation of waiting) {
      await play(conversation, context, () => {
        if (nextSteps(conversation).length === 0) conclude(conversation, plan);
        onChange?.(conversations);
      });
    }
  }
  onChange?.(conversations);
  await Promise.all(conversations.slice(0, job.concurrency === 'auto' ? count : job.concurrency).map(playWaiting));
  return projectFrom(conversations, plan);
}

async function sample(
  job: Job,
  count: number,
  options: PreviewOptions,
): Promise<{ plan: Plan; conversations: PreviewedConversation[] }> {
  const { base = '.', env = process.env, signal, onDownload: onProgress } = options;
  await checkEndpoints(job, env, new OutputFolder(resolve(base, job.output)));
  return Database.with({}, async (db) => {
    const { found, destinations, inputs, plan } = await checkJob(db, job, {
      access: openAccess(base),
      env,
      signal,
      onProgress,
    });
    // From all over the file, whose first rows are often not typical of it.
    const rows = await db.all<PlanRow>(`FROM (FROM ${plan} ORDER BY md5(promptId) LIMIT ${count}) ORDER BY ordinal`);
    const scenario = { job, instructions: INSTRUCTIONS, tools: found.tools, rubric: rubricOf(job, INSTRUCTIONS) };
    const from = { prompts: inputs.prompts.table.name, personas: `(${placedPersonas(inputs.personas.table.name)})` };
    const conversations = (await castConversations(db, scenario, rows, from)).map(({ promptId, script, persona }) => ({
      promptId,
      personaLength: persona.persona.length,
      script,
      turns: [],
      spend: [],
    }));
    return { plan: { ...found, job, destinations }, conversations };
  });
}

function conclude(conversation: PreviewedConversation, { job, excluded }: Plan): void {
  const { failure, promptId, personaLength } = conversation;
  conversation.ending = failure ? { failure } : { endReason: endReasonOf(conversation) ?? 'resolved' };
  if (failure) return;
  const ticket = { promptId, personaLength, personaId: '', run: 0, slot: 0, edition: 0 };
  const record = toRecord({ ...conversation, ticket, demand: [] }, 'preview');
  conversation.withheld =
    withheldReason(record, { ...job, release: { ...job.release, exclude: excluded } }) ?? undefined;
}

function projectFrom(conversations: PreviewedConversation[], { job, planned }: Plan): Preview {
  const accepted = conversations.filter(({ failure, withheld }) => !failure && !withheld).length;
  const needed = job.target
    ? projectTarget(job.target, { checked: conversations.length, accepted }, planned)
    : undefined;
  const total = (costs: number[]): Range => ({
    low: project(costs, needed?.low ?? planned).low,
    expected: project(costs, needed?.expected ?? planned).expected,
    high: project(costs, needed?.high ?? planned).high,
  });
  const dollars = conversations.flatMap(({ spend }) => usdOf(spend, job.prices) ?? []);
  return {
    conversations,
    planned,
    target: job.target && needed ? { rows: job.target, accepted, conversations: needed } : undefined,
    tokens: total(conversations.map(({ spend }) => tokensOf(spend))),
    usd: dollars.length === conversations.length ? total(dollars) : undefined,
    estimated: conversations.some(({ spend }) => spend.some((entry) => entry.estimated)),
  };
}
