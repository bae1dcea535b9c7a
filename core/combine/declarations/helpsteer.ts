import { ENGLISH, exchange, HUMAN, language, score, transcript, turns, TURNS, withReply } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const helpsteer: Source = {
  name: 'helpsteer',
  repo: 'nvidia/HelpSteer',
  kind: 'rated',
  rawRows: 37_120,
  terms: { licence: 'CC-BY-4.0', commercial: true, redistributable: true },
  files: { glob: '{train,validation}.jsonl.gz', count: 2 },
  columns: { prompt: 'text', response: 'text', helpfulness: 'number', correctness: 'number', coherence: 'number' },
  mapping: {
    messages: exchange('prompt', 'response'),
    judge_type: HUMAN,
    language: ENGLISH,
    score_helpfulness: score('helpfulness', 0, 4),
    score_correctness: score('correctness', 0, 4),
    score_coherence: score('coherence', 0, 4),
  },
  notes: 'A row is one rated reply, so prompts recur. The ratings of complexity and verbosity are left out.',
};

const MARKER = '\\s*<extra_id_1>[ \\t]*(User|Assistant)[ \\t]*\\r?\\n';

export const helpsteer2: Source = {
  ...helpsteer,
  name: 'helpsteer2',
  repo: 'nvidia/HelpSteer2',
  revision: '990b2711a36180dd19d9c94b8627844866f8982a',
  rawRows: 21_362,
  from: `SELECT *, ${transcript('prompt', MARKER, { User: 'user', Assistant: 'assistant' }, 'user')} AS asked FROM raw`,
  mapping: { ...helpsteer.mapping, messages: withReply('asked', 'response') },
  notes: `${helpsteer.notes} So are the separate files of preferences and disagreements.`,
};

export const helpsteer3: Source = {
  name: 'helpsteer3',
  repo: 'nvidia/HelpSteer3',
  revision: 'f6d145777bcbde96137596340fab89793acd1031',
  kind: 'pairs',
  rawRows: 40_476,
  terms: helpsteer.terms,
  files: { glob: 'preference/{train,validation}.jsonl.gz', count: 2 },
  columns: {
    domain: 'text',
    language: 'text',
    context: TURNS,
    response1: 'text',
    response2: 'text',
    overall_preference: 'number',
  },
  from: `SELECT *, ${turns('context')} AS asked FROM raw`,
  mapping: {
    messages: withReply('asked', 'response1'),
    messages_b: withReply('asked', 'response2'),
    winner: `CASE WHEN overall_preference BETWEEN -3 AND 3 THEN ['a', 'tie', 'b'][sign(overall_preference) + 2]
      ELSE coalesce(overall_preference::VARCHAR, '') END`,
    judge_type: HUMAN,
    // In the code domain, `language` names a programming language.
    language: `CASE WHEN lower(domain) = 'multilingual' THEN ${language('language')} ELSE ${ENGLISH} END`,
  },
  notes: 'Only the preference subset: the other four reuse its conversations. The strength of a preference is lost.',
};
