import { ENGLISH, exchange, hasText } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

const first = (answers: string) => `list_filter(${answers}, lambda a: ${hasText('a')})[1]`;

export const hc3: Source = {
  name: 'hc3',
  repo: 'Hello-SimpleAI/HC3',
  revision: '4d0ff18143b5a7e1b1e79beb540c04549d1e59d3',
  kind: 'instructions',
  rawRows: 24_322,
  terms: { licence: 'CC-BY-SA-4.0, or the stricter terms of each part', commercial: false, redistributable: false },
  files: { glob: 'all.jsonl', count: 1 },
  otherFiles: { glob: '{finance,medicine,open_qa,reddit_eli5,wiki_csai}.jsonl', count: 5 },
  columns: { question: 'text', chatgpt_answers: ['text'], human_answers: ['text'] },
  from: `SELECT *, ${first('chatgpt_answers')} AS machine, ${first('human_answers')} AS person FROM raw`,
  mapping: {
    dropped: `CASE WHEN coalesce(machine, person) IS NULL AND coalesce(chatgpt_answers, human_answers) IS NOT NULL THEN 'no replies' END`,
    messages: exchange('question', 'coalesce(machine, person)'),
    model: `CASE WHEN machine IS NOT NULL THEN 'chatgpt' END`,
    language: ENGLISH,
  },
  notes: "One answer a question: ChatGPT's first or, failing that, a person's first. The others are left out.",
};
