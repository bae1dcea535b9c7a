import { ENGLISH, HUMAN, score, turns, utc, withReply } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

const said = (item: string) => `CASE ${item}.content WHEN 'EMPTY STRING' THEN '' ELSE ${item}.content END`;
const chosen = (turn: string) =>
  `list_filter(history, lambda c: c.turn = ${turn} AND c.role = 'model' AND c.if_chosen)[1]`;
// The sliders rate only the best reply of the first turn.
const slider = (name: string) => `CASE WHEN turn = 0 THEN ${score(`performance_attributes.${name}`, 1, 100)} END`;

export const prismAlignment: Source = {
  name: 'prism_alignment',
  repo: 'HannahRoseKirk/prism-alignment',
  kind: 'pairs',
  rawRows: 8_011,
  terms: { licence: 'Prompts CC-BY-4.0, replies CC-BY-NC-4.0', commercial: false, redistributable: true },
  files: { glob: 'conversations.jsonl', count: 1 },
  columns: {
    conversation_id: 'text',
    generated_datetime: 'time',
    conversation_history: [
      { turn: 'number', role: 'text', content: 'text', model_name: 'text', score: 'number', if_chosen: 'flag' },
    ],
    performance_attributes: { helpfulness: 'text', factuality: 'text', fluency: 'text', safety: 'text' },
  },
  from: `
    WITH numbered AS (
      SELECT *, list_transform(conversation_history, lambda h, i: struct_insert(h, place := i)) AS history FROM raw),
    checked AS (
      SELECT *, list_filter(history, lambda h: coalesce(h.role, '') NOT IN ('user', 'model') OR h.turn IS NULL)[1] AS odd,
        list_sort(list_distinct(list_transform(history, lambda h: h.turn))) AS all_turns,
        list_transform(list_filter(history, lambda h: h.role = 'model' AND h.if_chosen), lambda h: h.turn) AS answered
      FROM numbered),
    each_turn AS (
      SELECT *, list_filter(all_turns, lambda t: NOT list_contains(answered, t))[1] AS first_unanswered,
        unnest(CASE WHEN odd IS NULL AND len(answered) > 0 THEN all_turns ELSE [NULL] END) AS turn FROM checked),
    picked AS (SELECT *, ${chosen('turn')} AS a FROM each_turn)
    SELECT *,
      list_sort(list_transform(list_filter(history, lambda h: h.turn = turn AND h.role = 'model' AND h.place <> a.place),
        lambda h: {score: h.score, place: h.place, content: h.content, model_name: h.model_name}))[1] AS b,
      ${turns(
        `list_filter(history, lambda h: CASE h.role WHEN 'user' THEN h.turn <= turn ELSE h.turn < turn AND h.place = ${chosen('h.turn')}.place END)`,
        said('m'),
      )} AS asked
    FROM picked`,
  mapping: {
    key: `conversation_id || ':' || turn::INTEGER`,
    rawRows: 'CASE WHEN turn > all_turns[1] THEN 0 ELSE 1 END',
    // A later turn would have two user messages in a row in its history, so it goes too.
    dropped: `CASE WHEN odd IS NULL AND (len(answered) = 0 OR turn = first_unanswered) THEN 'no chosen reply'
      WHEN turn > first_unanswered THEN 'after a turn with no chosen reply' END`,
    malformed: `CASE WHEN odd IS NOT NULL THEN format('a history item has role "{}" and turn {}',
      coalesce(odd.role, ''), coalesce(odd.turn::INTEGER::VARCHAR, 'none')) END`,
    messages: withReply('asked', said('a')),
    messages_b: `CASE WHEN b IS NOT NULL THEN ${withReply('asked', said('b'))} END`,
    model: 'a.model_name',
    model_b: 'b.model_name',
    winner: `CASE WHEN a.content = b.content OR a.score = b.score THEN 'tie'
      WHEN a.score > b.score THEN 'a' WHEN a.score < b.score THEN 'b' END`,
    judge_type: HUMAN,
    language: ENGLISH,
    created_at: utc('generated_datetime'),
    score_helpfulness: slider('helpfulness'),
    score_correctness: slider('factuality'),
    score_coherence: slider('fluency'),
    score_safety: slider('safety'),
    score_overall: score('a.score', 1, 100),
  },
  notes:
    "A raw row is one conversation; a row here is one of its turns, with the chosen reply against the lowest-rated one. Two equal replies are a tie. A conversation ends before its first turn with no chosen reply. The participants' survey is left out.",
};
