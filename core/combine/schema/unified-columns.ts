export const MESSAGES = 'STRUCT(role VARCHAR, content VARCHAR)[]';

/** The combined schema, in order, with DuckDB's types. */
export const UNIFIED_COLUMNS = [
  { name: 'conversation_id', type: 'VARCHAR', meaning: 'A UUID, the same each time the same files are converted' },
  { name: 'source_dataset', type: 'VARCHAR', meaning: "The config's name" },
  { name: 'messages', type: MESSAGES, meaning: 'The conversation. Roles are `user`, `assistant` and `system`' },
  { name: 'model', type: 'VARCHAR', meaning: 'The model that replied; null for people, or when unknown' },
  { name: 'language', type: 'VARCHAR', meaning: 'ISO 639-1 code' },
  { name: 'num_turns', type: 'INTEGER', meaning: 'The length of `messages`' },
  { name: 'created_at', type: 'VARCHAR', meaning: 'ISO 8601 in UTC, to the second: `2024-01-05T10:20:30Z`' },
  { name: 'messages_b', type: MESSAGES, meaning: 'The whole other conversation of a pair' },
  { name: 'model_b', type: 'VARCHAR', meaning: 'The model of `messages_b`' },
  { name: 'winner', type: 'VARCHAR', meaning: '`a` (`messages`), `b` (`messages_b`) or `tie`' },
  { name: 'judge_type', type: 'VARCHAR', meaning: 'Who chose or rated: `human`, `llm` or `upvotes`' },
  { name: 'score_helpfulness', type: 'FLOAT', meaning: 'From 0 to 1, for the last reply in `messages`' },
  { name: 'score_correctness', type: 'FLOAT', meaning: 'Likewise' },
  { name: 'score_coherence', type: 'FLOAT', meaning: 'Likewise' },
  { name: 'score_safety', type: 'FLOAT', meaning: 'Likewise; 1 is safe' },
  { name: 'score_overall', type: 'FLOAT', meaning: 'Likewise' },
] as const;

export type UnifiedColumn = (typeof UNIFIED_COLUMNS)[number]['name'];

/** A select list of all 16 columns from SQL expressions. Those not given are null. */
export function unifiedSelect(values: Partial<Record<UnifiedColumn, string>>): string {
  return UNIFIED_COLUMNS.map(({ name, type }) => `(${values[name] ?? 'NULL'})::${type} AS ${name}`).join(', ');
}
