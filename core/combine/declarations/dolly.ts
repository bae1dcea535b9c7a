import { ENGLISH, exchange, hasText } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const dolly15k: Source = {
  name: 'dolly_15k',
  repo: 'databricks/databricks-dolly-15k',
  kind: 'instructions',
  rawRows: 15_011,
  terms: { licence: 'CC-BY-SA-3.0', commercial: true, redistributable: true },
  files: { glob: 'databricks-dolly-15k.jsonl', count: 1 },
  columns: { instruction: 'text', context: 'text', response: 'text' },
  mapping: {
    messages: exchange(
      `CASE WHEN ${hasText('context')} THEN instruction || chr(10) || chr(10) || context ELSE instruction END`,
      'response',
    ),
    language: ENGLISH,
  },
  notes: 'Written by people. A reference passage follows its instruction, after a blank line.',
};
