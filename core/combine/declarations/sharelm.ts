import { isModelName, language, turns, TURNS, utc } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

/** The browser plugin records the page's address as the model, and some addresses open a private chat. */
const WEB_ADDRESS = String.raw`://|^\s*(www\.|localhost|([\w-]+\.)+([a-z]{2,}|\d+\.\d+\.\d+)(:\d+)?(/|$))`;
/** Rows from PRISM join the names of all the rival models with underscores. Its models are these, or `owner/name`. */
const SEVERAL_MODELS = String.raw`_(claude|gpt-|command|luminous)|(^command|[-/].*)_[\w.-]+/`;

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
    dropped: `CASE WHEN lower(conversation_metadata ->> 'status') = 'rejected' THEN 'rejected side of a pair' END`,
    model: `CASE WHEN ${isModelName('model_name')} AND NOT regexp_matches(model_name, '(?i)${WEB_ADDRESS}|${SEVERAL_MODELS}') THEN model_name END`,
    language: language(`conversation_metadata ->> 'language'`),
    created_at: utc('"timestamp"'),
  },
  notes:
    'Gathers other datasets, so it repeats rows of theirs. The rejected side of each HH-RLHF pair is dropped. The model is null where upstream gives a web address, a role or several models.',
};
