// SQL that turns a `Conversation` of the ledger into the columns of an export.
import { conversationWorkflowId } from '../../../temporal-config/names.ts';
import { message, stableUuid, unixTime } from '../../combine/schema/mapping.ts';
import { unifiedSelect } from '../../combine/schema/unified-columns.ts';
import { modelOf, type Job } from '../../generate/job/schema.ts';
import { text } from '../../storage/tables/sql.ts';
import { MEASURE_COLUMNS, type DEBUG_COLUMNS } from './column-names.ts';
import { isForTrainers } from './formats.ts';
import {
  anyMessage,
  asToolMessages,
  fromFirstUserMessage,
  hasParallelCalls,
  ledgerMessage,
  ledgerMessages,
  omissions,
  withoutTools,
  withSystemMessage,
} from './message-lists.ts';
import { withMessages, type OpenOptions } from './parts.ts';

/** A generated folder, and how it is being exported. */
export interface GeneratedSource extends Pick<OpenOptions, 'format' | 'withReasoning'> {
  job: Job;
  folderId: string;
  name: string;
}

/** A log may hold tool calls although the job has no tools. */
const mayUseTools = (job: Job): boolean => job.tools !== undefined || job.prompts.use === 'history';

/** See `Part.detailed`. Other folders are exported without those fields, which is faster. */
export function isDetailed({ job, format, withReasoning }: GeneratedSource): boolean {
  return isForTrainers(format) && (withReasoning || mayUseTools(job));
}

/** The whole conversation, from its system prompt on. */
function transcript(withReasoning: boolean, sourceMessages = 'sourceMessages'): string {
  const lists = [sourceMessages, 'turns'].map((list) => ledgerMessages(list, withReasoning));
  return withSystemMessage('assistantSystem', lists.join(' || '));
}

function messagesOf(source: GeneratedSource): string {
  if (isDetailed(source)) return transcript(source.withReasoning, fromFirstUserMessage('sourceMessages'));
  if (mayUseTools(source.job)) return withoutTools(transcript(false));
  const item = message('t.role', 't.content');
  return `if(assistantSystem <> '', [${message(`'system'`, 'assistantSystem')}], [])
    || [${item} FOR t IN sourceMessages] || [${item} FOR t IN turns]`;
}

/** The model that wrote the replies. It is null if the assistant wrote some and the rival wrote others. */
function modelOfReplies(job: Job): string {
  const [assistant, rival] = [text(modelOf(job, 'assistant')), text(modelOf(job, 'rival'))];
  if (!job.roles.rival) return assistant;
  const authors = `list_distinct([if(t.comparison.outcome = 'rival', ${rival}, ${assistant}) FOR t IN turns IF t.role = 'assistant'])`;
  return `if(len(${authors}) = 1, ${authors}[1], NULL)`;
}

const workflowIdOf = ({ folderId }: GeneratedSource): string =>
  `${text(conversationWorkflowId(folderId, ''))} || promptId`;

function debugColumns(source: GeneratedSource): string[] {
  const { job } = source;
  const calls = `[{role: t.role, done: t.done, endpoint: t.endpoint, model: t.model, simulated: t.simulated,
    "at": ${unixTime('t."at" / 1000')}, ms: t.ms::BIGINT, attempts: t.attempts, input: t.input::BIGINT,
    cached_input: t.cachedInput::BIGINT, output: t.output::BIGINT, reasoning: t.reasoning::BIGINT,
    faults: t.faults, reasoning_content: t.reasoningText} FOR t IN turns]`;
  const comparison = `{call_index: i - 1, outcome: t.comparison.outcome, reasons: t.comparison.reasons,
    other: {model: t.comparison.other.model, content: t.comparison.other.content,
      tool_calls: t.comparison.other.toolCalls, reasoning_content: t.comparison.other.reasoningText}}`;
  const comparisons = `[c FOR c IN list_transform(turns, lambda t, i: ${comparison}) IF c.outcome IS NOT NULL]`;
  const columns: Record<(typeof DEBUG_COLUMNS)[number], string | false | undefined> = {
    source_id: 'sourceId',
    workflow_id: workflowIdOf(source),
    workflow_run_id: 'execution',
    run: 'run',
    edition: 'edition',
    failure: 'failure',
    profile: 'profile',
    persona_system: 'personaSystem',
    spend: 'spend',
    calls,
    brief: job.prompts.use === 'brief' && 'prompt',
    tools: mayUseTools(job) && 'tools',
    transcript: mayUseTools(job) && asToolMessages(transcript(true), 'reasoning_content'),
    verdict: job.judge && 'verdict',
    comparisons: job.roles.rival && comparisons,
  };
  return Object.entries(columns).flatMap(([name, value]) => (value ? `${value} AS ${name}` : []));
}

/** One item for each turn that a rival answered too. `fromEnd` counts the messages that follow it. */
function comparedTurns(source: GeneratedSource): string {
  const other = isDetailed(source)
    ? ledgerMessage('t.comparison.other', `role: 'assistant'`, source.withReasoning)
    : message(`'assistant'`, 't.comparison.other.content');
  const all = `list_transform(turns, lambda t, i: {fromEnd: turnCount - i, outcome: t.comparison.outcome, other: ${other}})`;
  return `[c FOR c IN ${all} IF c.outcome IS NOT NULL]`;
}

/** A query of the export's columns and `ordinal`. `conversations` has the columns of the ledger and of the screening. */
export function generatedRows(conversations: string, source: GeneratedSource): string {
  const { job, format } = source;
  const [language, ...otherLanguages] = job.release.language ?? [];
  const unified = unifiedSelect({
    conversation_id: stableUuid(workflowIdOf(source)),
    source_dataset: text(source.name),
    model: `if(simulated, 'simulator', ${modelOfReplies(job)})`,
    language: language && otherLanguages.length === 0 ? text(language) : undefined,
    created_at: unixTime('savedAt / 1000'),
  });
  const scores = Object.keys(job.judge?.criteria ?? {}).map(
    (name) => `[s.score FOR s IN verdict.scores IF s.name = ${text(name)}][1]`,
  );
  const omitted = omissions('turns', {
    "the judge's scores": 'verdict IS NOT NULL',
    "the rival's comparisons": anyMessage('turns', 'm.comparison IS NOT NULL'),
  });
  const columns = [
    'ordinal',
    unified,
    'promptId AS prompt_id, personaId AS persona_uuid, persona, status, endReason AS end_reason, withheld, simulated',
    ...Object.keys(MEASURE_COLUMNS),
    ...(format === 'debug' ? debugColumns(source) : []),
    `${messagesOf(source)} AS _messages`,
    job.prompts.use === 'brief' && 'prompt AS _brief',
    isDetailed(source) && 'tools',
    mayUseTools(job) && `${hasParallelCalls('sourceMessages')} OR ${hasParallelCalls('turns')} AS _parallel`,
    scores.length > 0 && `[${scores.join(', ')}] AS _scores`,
    job.prompts.keep.length > 0 && 'kept AS _kept',
    (format === 'unified' || format === 'arrow') &&
      `list_distinct(${omitted} || ${omissions('sourceMessages')}) AS _omitted`,
    format === 'dpo' && job.roles.rival && `${comparedTurns(source)} AS _compared`,
  ];
  return withMessages(`SELECT ${columns.filter(Boolean).join(', ')} FROM (${conversations})`);
}

/**
 * Turns each conversation of `generatedRows` into a pair for each compared turn. Side `a` is the reply that the
 * conversation went on with. A conversation with no compared turn stays one row, so that it is counted as left out.
 */
export function pairRows(rows: string, job: Job): string {
  const [assistant, rival] = [text(modelOf(job, 'assistant')), text(modelOf(job, 'rival'))];
  const length = '(num_turns - coalesce(_turn.fromEnd, 0))';
  return `
    SELECT * EXCLUDE (_turn) REPLACE (
      messages[:${length}] AS messages,
      ${length}::INTEGER AS num_turns,
      if(_turn IS NULL, NULL, list_append(messages[:${length} - 1], _turn.other)) AS messages_b,
      if(simulated, 'simulator', if(_turn.outcome = 'rival', ${rival}, ${assistant})) AS model,
      if(simulated, 'simulator', if(_turn.outcome = 'rival', ${assistant}, ${rival})) AS model_b,
      if(_turn.outcome IN ('assistant', 'rival'), 'a', 'tie') AS winner,
      'llm' AS judge_type)
    FROM (SELECT * EXCLUDE (_compared), unnest(if(len(_compared) = 0, [NULL], _compared)) AS _turn FROM (${rows}))`;
}
