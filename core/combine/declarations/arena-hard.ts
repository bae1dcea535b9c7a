import { user } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const arenaHardAuto: Source = {
  name: 'arena_hard_auto',
  repo: 'lmarena-ai/arena-hard-auto',
  revision: '15f3746e21432264ce9b453999bde4f3c946d2e6',
  kind: 'prompts',
  benchmark: true,
  rawRows: 1_250,
  terms: { licence: 'Apache-2.0', commercial: true, redistributable: true },
  files: { glob: 'data/arena-hard-{v0.1,v2.0}/question.jsonl', count: 2 },
  columns: { prompt: 'text', turns: [{ content: 'text' }] },
  mapping: { messages: `[${user('coalesce(prompt, turns[1].content)')}]` },
  notes: "A benchmark's prompts, with no replies. Do not train on them.",
};
