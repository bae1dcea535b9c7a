import type { LedgerRecord } from '../ledger/record.ts';
import type { Message, Verdict } from '../self-play/turn.ts';

/**
 * What screening needs of one conversation. Rows come from DuckDB in this flat form because nested values are slow to
 * bring into JavaScript. A list that would be empty is null for the same reason.
 */
export interface ConversationText {
  promptId: string;
  sourceId: string;
  /** The text of every generated message, and the first letter of each one's role: `u`, `a` or `t`. */
  contents: string[];
  speakers: string;
  /** The arguments of each generated tool call, as JSON. */
  toolArguments: string[] | null;
  /** The assistant's reasoning, if the release includes it. */
  reasonings: string[] | null;
  /** The opening, the brief, or the first user message of a log. */
  prompt: string | null;
  /** Every text in the log that the conversation continues. */
  logTexts: string[] | null;
  persona: string | null;
  profile: string | null;
  assistantSystem: string | null;
  personaSystem: string | null;
  scores: Verdict['scores'] | null;
}

/** SQL for the `contents` and `speakers` of a list of messages. */
export function turnColumns(messages: string): string {
  return `[coalesce(m.content, '') FOR m IN ${messages}] AS contents,
    array_to_string([m.role[1] FOR m IN ${messages}], '') AS speakers`;
}

/** SQL that selects a `ConversationText` from a dataset's conversations. `textOfRecord` must give the same. */
export function textColumns(withReasoning: boolean): string {
  const argumentsIn = (messages: string): string =>
    `flatten([[c.arguments FOR c IN m.toolCalls] FOR m IN ${messages} IF m.toolCalls IS NOT NULL])`;
  const reasoningsIn = (messages: string): string =>
    `[m.reasoningText FOR m IN ${messages} IF m.reasoningText IS NOT NULL]`;
  return `promptId, sourceId, ${turnColumns('turns')}, nullif(${argumentsIn('turns')}, []) AS toolArguments,
    ${withReasoning ? reasoningsIn('turns') : 'NULL'} AS reasonings, prompt,
    if(len(history) > 0, [m.content FOR m IN history] || ${argumentsIn('history')} || ${reasoningsIn('history')}, NULL) AS logTexts,
    persona, profile, assistantSystem, personaSystem, verdict.scores AS scores`;
}

export function textOfRecord(record: LedgerRecord, sourceId: string, withReasoning: boolean): ConversationText {
  const { turns, history = [] } = record;
  const argumentsIn = (messages: Message[]): string[] =>
    messages.flatMap((message) => message.toolCalls?.map((call) => call.arguments) ?? []);
  const reasoningsIn = (messages: Message[]): string[] => messages.flatMap((message) => message.reasoningText ?? []);
  return {
    ...record,
    sourceId,
    contents: turns.map((turn) => turn.content),
    speakers: turns.map((turn) => turn.role.charAt(0)).join(''),
    toolArguments: argumentsIn(turns),
    reasonings: withReasoning ? reasoningsIn(turns) : null,
    logTexts: [...history.map((message) => message.content), ...argumentsIn(history), ...reasoningsIn(history)],
    scores: record.verdict?.scores ?? null,
  };
}

/** The generated text that is published although neither side says it: tool calls, their results, and reasoning. */
export function unspokenTexts({ contents, speakers, toolArguments, reasonings }: ConversationText): string[] {
  if (!toolArguments && !reasonings && !speakers.includes('t')) return [];
  const results = contents.filter((_, at) => speakers[at] === 't');
  return [...withUnescaped([...(toolArguments ?? []), ...results]), ...(reasonings ?? [])];
}

const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

/** Adds a copy of each text with its JSON escapes decoded, because `\n` or `\u00e9` would hide a quotation. */
export function withUnescaped(texts: readonly string[]): string[] {
  return texts.flatMap((text) => {
    const unescaped = text.replace(JSON_ESCAPE, (escape) => JSON.parse(`"${escape}"`) as string);
    return unescaped === text ? [text] : [text, unescaped];
  });
}
