import { ENGLISH, exchange, unixTime } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

const pair = (post: string) => ({
  messages: exchange(post, 'human_ref_A'),
  messages_b: exchange(post, 'human_ref_B'),
  winner: `CASE labels WHEN 1 THEN 'a' WHEN 0 THEN 'b' ELSE coalesce(labels::VARCHAR, '') END`,
  judge_type: `'upvotes'`,
  language: ENGLISH,
  created_at: unixTime('created_at_utc_A'),
  score_overall:
    'CASE WHEN score_A >= 0 AND score_B >= 0 AND score_A + score_B > 0 THEN score_A / (score_A + score_B) END',
});

export const shp: Source = {
  name: 'shp',
  repo: 'stanfordnlp/SHP',
  kind: 'pairs',
  rawRows: 385_563,
  terms: { licence: "None stated; Reddit's terms apply", commercial: false, redistributable: false },
  files: { glob: '*/{train,validation,test}.json', count: 54 },
  columns: {
    history: 'text',
    human_ref_A: 'text',
    human_ref_B: 'text',
    labels: 'number',
    score_A: 'number',
    score_B: 'number',
    created_at_utc_A: 'number',
  },
  mapping: pair('history'),
  notes: "A post and two comments, all by people. The overall score is side A's share of the two comments' votes.",
};

export const shp2: Source = {
  ...shp,
  name: 'shp2',
  repo: 'stanfordnlp/SHP-2',
  rawRows: 4_067_043,
  terms: { ...shp.terms, licence: "None stated; Reddit's and Stack Exchange's terms apply", contains: ['shp'] },
  files: { glob: '{reddit,stackexchange}/*/{train,validation,test}.json' },
  mapping: pair(
    `CASE WHEN starts_with(_file, 'stackexchange/') THEN regexp_replace(history, ' <sep> ', chr(10) || chr(10)) ELSE history END`,
  ),
  notes: `${shp.notes} The authors' names and links, which Stack Exchange's licence asks for, are only upstream.`,
};
