import { ENGLISH, exchange, LLM, score } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

const ASPECTS = { helpfulness: 'json', honesty: 'json', instruction_following: 'json', truthfulness: 'json' } as const;
// The publisher's own code writes an aspect as a list of one object.
const rating = (reply: string, aspect: string) =>
  score(`list_any_value(${reply}.annotations.${aspect} ->> ['$.Rating', '$[0].Rating'])`, 1, 5);
const merit = (reply: string) => `round(coalesce(${score(`${reply}."fine-grained_score"`, 1, 5)},
  list_avg([${Object.keys(ASPECTS)
    .map((aspect) => rating(reply, aspect))
    .join(', ')}])), 9)`;

export const ultrafeedback: Source = {
  name: 'ultrafeedback',
  repo: 'openbmb/UltraFeedback',
  revision: '40b436560ca83a8dba36114c22ab3c66e43f6d5e',
  kind: 'pairs',
  rawRows: 63_967,
  terms: { licence: 'MIT', commercial: true, redistributable: true, contains: ['sharegpt52k'] },
  files: { glob: '{evol_instruct,false_qa,flan,sharegpt,truthful_qa,ultrachat}.jsonl', count: 6 },
  columns: {
    instruction: 'text',
    completions: [
      { model: 'text', response: 'text', overall_score: 'text', 'fine-grained_score': 'text', annotations: ASPECTS },
    ],
  },
  from: `
    WITH scored AS (
      SELECT *, list_filter(list_transform(completions, lambda c, i: {merit: ${merit('c')},
        overall: coalesce(${score('c.overall_score', 1, 10)}, 0), place: i}), lambda s: s.merit IS NOT NULL) AS merits
      FROM raw),
    topped AS (
      SELECT *, list_sort(list_transform(merits, lambda s: {down: -s.merit, overall: -s.overall, place: s.place}))[1] AS best
      FROM scored),
    paired AS (SELECT *, list_sort(list_filter(merits, lambda s: s.place <> best.place))[1] AS worst FROM topped)
    SELECT *, completions[coalesce(best.place, 1)] AS a, completions[worst.place] AS b FROM paired`,
  mapping: {
    dropped: `CASE WHEN len(completions) = 0 THEN 'no replies' END`,
    messages: exchange('instruction', 'a.response'),
    messages_b: `CASE WHEN b IS NOT NULL THEN ${exchange('instruction', 'b.response')} END`,
    model: 'a.model',
    model_b: 'b.model',
    winner: `CASE WHEN -best.down > worst.merit AND a.response <> b.response THEN 'a' WHEN b IS NOT NULL THEN 'tie' END`,
    judge_type: LLM,
    language: ENGLISH,
    score_helpfulness: rating('a', 'helpfulness'),
    score_correctness: rating('a', 'truthfulness'),
    score_overall: score('a.overall_score', 1, 10),
  },
  notes:
    'Of four replies, the best and the worst by mean aspect rating are kept, the best as side A. It includes the prompts of the TruthfulQA benchmark.',
};
