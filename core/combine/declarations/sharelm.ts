import { language, turns, TURNS, utc } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const sharelm: Source = {
  name: 'sharelm',
  repo: 'shachardon/ShareLM',
  kind: 'conversations',
  rawRows: 3_551_155,
  terms: {
    licence: 'That of each dataset it gathers',
    commercial: false,
    redistributable: false,
    contains: ['hh_rlhf', 'prism_alignment', 'collective_cognition', 'wildchat_1m'],
  },
  files: { glob: '**/!(dataset_info|dataset_infos|dataset_dict|state).{json,jsonl,json.gz,jsonl.gz,parquet}' },
  columns: { conversation: TURNS },
  optionalColumns: { model_name: 'text', timestamp: 'time', conversation_metadata: 'json' },
  mapping: {
    messages: turns('conversation'),
    // The browser plugin records the page's address here, and some addresses open a private chat.
    model: String.raw`CASE WHEN NOT regexp_matches(model_name, '(?i)://|^\s*(www\.|localhost|([\w-]+\.)+([a-z]{2,}|\d+\.\d+\.\d+)(:\d+)?(/|$))') THEN model_name END`,
    language: language(`conversation_metadata ->> 'language'`),
    created_at: utc('"timestamp"'),
  },
  notes: 'Gathers other datasets, so it repeats rows of theirs. A web address given as the model becomes null.',
};
