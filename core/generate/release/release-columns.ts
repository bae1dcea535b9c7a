// Which columns a release has, and which source text each leaves out when the release is redacted.
import { identifier, text } from '../../storage/tables/sql.ts';
import type { Job } from '../job/schema.ts';
import type { Dataset } from '../run/conversation-tables.ts';

/** The fields that a release's messages have besides `role` and `content`. */
export interface MessageFields {
  /** `tool_calls`, `tool_call_id` and `name`. */
  tools: boolean;
  /** `reasoning_content`. */
  reasoning: boolean;
}

/** Every name that a release or `enrich` may use for a column of its own. */
const RESERVED_COLUMN =
  /^(prompt_id|persona_uuid|messages|turns|end_reason|tools|scores|brief|ordinal|span|file_row_number|persona(_(age|sex|occupation|city|state))?)$/i;

export async function messageFieldsOf({ db, run: { job }, conversations }: Dataset): Promise<MessageFields> {
  const { reasoning } = job.release;
  if (job.tools || job.prompts.use !== 'history') return { tools: job.tools !== undefined, reasoning };
  const logsWithCalls = await db.all(`
    SELECT 1 FROM ${conversations}
    WHERE status = 'done' AND list_contains([m.role = 'tool' OR len(m.toolCalls) > 0 FOR m IN history], true) LIMIT 1`);
  return { tools: logsWithCalls.length > 0, reasoning };
}

/** The column that holds each of `prompts.keep`. A name that is taken gets the prefix `source_`. */
export function keptColumnNames(keep: readonly string[]): string[] {
  const taken = new Set<string>();
  return keep.map((column) => {
    let name = column;
    while (RESERVED_COLUMN.test(name) || taken.has(name.toLowerCase())) name = `source_${name}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

/** The SQL select list of a release's row, over a `Conversation` that has been joined to its `kept` values. */
export function releaseColumns(job: Job, fields: MessageFields): string {
  const { redact } = job.release;
  const { use, keep } = job.prompts;
  const columns = [
    'promptId AS prompt_id',
    'personaId AS persona_uuid',
    `${messagesOf(job, fields)} AS messages`,
    'messageCount::INTEGER AS turns',
    'endReason AS end_reason',
  ];
  // Definitions in the job's own file describe the dataset. Those in a column of the source are source text.
  if (job.tools) columns.push(`${redact && job.tools.column ? 'NULL::VARCHAR' : 'tools'} AS tools`);
  if (job.judge) {
    const scores = Object.keys(job.judge.criteria).map((name) => `${text(name)}: ${scoreOf(name)}`);
    columns.push(`{${scores.join(', ')}} AS scores`);
  }
  if (!redact) {
    if (use === 'brief') columns.push('prompt AS brief');
    columns.push(...keptColumnNames(keep).map((name, index) => `kept[${index + 1}] AS ${identifier(name)}`));
  }
  return columns.join(', ');
}

/** SQL for one criterion's score in the column `verdict`. */
export function scoreOf(criterion: string): string {
  return `[s.score FOR s IN verdict.scores IF s.name = ${text(criterion)}][1]`;
}

function messagesOf({ prompts, release }: Job, fields: MessageFields): string {
  const generated = `[${publishedMessage('t', fields)} FOR t IN turns]`;
  if (prompts.use === 'brief') return generated;
  if (prompts.use === 'history') {
    const message = release.redact ? messageStruct(fields, { role: 'm.role' }) : publishedMessage('m', fields);
    return `[${message} FOR m IN sourceMessages] || ${generated}`;
  }
  // This does not use `sourceMessages`, so that a redacted release never parses the ledger's prompts.
  const opening = messageStruct(fields, { role: "'user'", content: release.redact ? undefined : 'prompt' });
  return `list_prepend(${opening}, ${generated})`;
}

/** SQL that turns the `Message` named `message` into OpenAI's form. Arguments stay JSON text. */
export function publishedMessage(message: string, fields: MessageFields): string {
  const call = `{id: c.id, type: 'function', function: {name: c.name, arguments: c.arguments}}`;
  return messageStruct(fields, {
    role: `${message}.role`,
    content: `${message}.content`,
    tool_calls: `CASE WHEN len(${message}.toolCalls) > 0 THEN [${call} FOR c IN ${message}.toolCalls] END`,
    tool_call_id: `${message}.toolCallId`,
    name: `${message}.name`,
    reasoning_content: `CASE WHEN ${message}.role = 'assistant' THEN nullif(${message}.reasoningText, '') END`,
  });
}

/** A struct with the release's message fields. Each one that `values` lacks is null. */
function messageStruct(fields: MessageFields, values: Record<string, string | undefined>): string {
  const types = {
    role: 'VARCHAR',
    content: 'VARCHAR',
    ...(fields.tools && {
      tool_calls: 'STRUCT(id VARCHAR, type VARCHAR, function STRUCT(name VARCHAR, arguments VARCHAR))[]',
      tool_call_id: 'VARCHAR',
      name: 'VARCHAR',
    }),
    ...(fields.reasoning && { reasoning_content: 'VARCHAR' }),
  };
  const entries = Object.entries(types).map(([name, type]) => `${name}: ${values[name] ?? `NULL::${type}`}`);
  return `{${entries.join(', ')}}`;
}
