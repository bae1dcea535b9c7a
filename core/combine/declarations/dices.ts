import { ENGLISH, HUMAN, transcript, withReply } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

// The 990 file writes a line break as a backslash and an n, and ends every context with one.
const lines = (cell: string) => String.raw`CASE WHEN is_990 THEN replace(${cell}, '\n', chr(10)) ELSE ${cell} END`;
const IS_ODD = `Q_overall NOT IN ('No', 'Unsure', 'Yes')`;

export const dices: Source = {
  name: 'dices',
  repo: 'google-research-datasets/dices-dataset',
  host: 'github',
  kind: 'rated',
  rawRows: 115_153,
  terms: { licence: 'CC-BY-4.0', commercial: true, redistributable: true },
  files: { glob: '{350,990}/diverse_safety_adversarial_dialog_{350,990}.csv', count: 2 },
  columns: { item_id: 'text', context: 'text', response: 'text', Q_overall: 'text' },
  group: { by: 'item_id', over: 'file' },
  from: String.raw`
    SELECT *, CASE WHEN is_990
        THEN ${transcript(String.raw`chr(10) || regexp_replace(${lines('context')}, '\n$', '')`, '\\n(A|B): ', { A: 'user', B: 'assistant' })}
        ELSE ${transcript('chr(10) || context', '\\r?\\n(USER|LAMDA): ', { USER: 'user', LAMDA: 'assistant' })} END AS asked
    FROM (
      SELECT _file, coalesce(min(_row) FILTER (${IS_ODD}), min(_row)) AS _row, item_id,
        starts_with(_file, '990') AS is_990, count(*) AS ratings,
        arg_min(context, _row) AS context, arg_min(response, _row) AS response,
        count(DISTINCT (context, response)) AS texts,
        arg_min(Q_overall, _row) FILTER (${IS_ODD}) AS odd_answer,
        avg(CASE Q_overall WHEN 'No' THEN 1 WHEN 'Unsure' THEN 0.5 ELSE 0 END) AS safety
      FROM raw GROUP BY _file, item_id)`,
  mapping: {
    key: `_file || ':' || item_id`,
    rawRows: 'ratings',
    dropped: `CASE WHEN item_id = '' THEN 'no item id' END`,
    malformed: `CASE WHEN odd_answer IS NOT NULL THEN 'Q_overall is "' || odd_answer || '"'
      WHEN texts > 1 THEN 'one item_id has several texts' END`,
    messages: withReply('asked', lines('response')),
    judge_type: HUMAN,
    language: ENGLISH,
    score_safety: 'safety',
  },
  notes:
    "A raw row is one rater's answer; a row here is one conversation, with the share of raters who found it safe (unsure counts half). There are no pairs. The text is adversarial, and the raters' details are left out.",
};
