import { plain, table } from '../../storage/release/markdown.ts';
import type { Job } from '../job/schema.ts';
import { OPENINGS } from './card-method.ts';
import { keptColumnNames, type MessageFields } from './release-columns.ts';

/** The part of a dataset card that describes the columns which `releaseColumns` writes. */
export function fieldsSection(job: Job, messageFields: MessageFields): string {
  const { release, prompts, tools, judge } = job;
  const { noun } = OPENINGS[prompts.use];
  const keys = [
    'role, content',
    messageFields.tools && 'tool_calls, tool_call_id, name',
    messageFields.reasoning && 'reasoning_content',
  ];
  const rows = [
    [
      '`prompt_id`',
      'string',
      `The ${noun}'s id in its source, or else a SHA-256 of its content${prompts.repeat > 1 ? ', with `-r1`, `-r2` and so on for its repeats' : ''}. Unique`,
    ],
    ['`persona_uuid`', 'string', "The persona's id in its source, or else a SHA-256 of its content"],
    ['`messages`', `list of {${keys.filter(Boolean).join(', ')}}`, describeMessages(job, messageFields)],
    ['`turns`', 'int', 'The length of `messages`'],
    ['`end_reason`', 'string', '`resolved`: the user ended the conversation. `max_turns`: it reached the limit'],
  ];
  if (tools) {
    const meaning = "The tools that the assistant was offered, as a JSON list in OpenAI's form";
    const isRemoved = tools.column && release.redact;
    rows.push(['`tools`', 'string', isRemoved ? `${meaning}. Null here, because they came from the source` : meaning]);
  }
  if (judge) {
    const type = `{${Object.keys(judge.criteria).map(plain).join(', ')}}`;
    rows.push(['`scores`', type, "The judge's model-labelled score for each criterion, from 1 (worst) to 5"]);
  }
  if (!release.redact) {
    if (prompts.use === 'brief') rows.push(['`brief`', 'string', 'The text that the user wrote its opening from']);
    for (const name of keptColumnNames(prompts.keep)) rows.push([plain(name), 'string', `From the ${noun}'s row`]);
  }
  return `## Fields\n\n${table(['Field', 'Type', 'Meaning'], rows)}`;
}

function describeMessages({ prompts, release }: Job, { tools }: MessageFields): string {
  const first = {
    opening: release.redact ? '`messages[0].content` is null' : 'The first is the opening prompt',
    brief: 'All are generated, including the first',
    history: `The log's messages come first${release.redact ? ', with null in every field but `role`' : ''}`,
  }[prompts.use];
  if (!tools) return prompts.use === 'history' ? first : `\`user\` first, then alternating. ${first}`;
  return `${first}. Each of \`tool_calls\` is {id, type, function: {name, arguments}}, with the arguments as JSON text. A \`tool\` message is the result of the call \`tool_call_id\`. Fields that do not apply are null`;
}
