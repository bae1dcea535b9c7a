import {
  assistant,
  HUMAN,
  jsonStrings,
  language,
  partsText,
  turns,
  TURNS,
  unixTime,
  user,
  utc,
  winner,
} from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

const VOTE = { model_a: 'text', model_b: 'text', winner: 'text' } as const;
const PART_TURNS = [{ role: 'text', content: [{ type: 'text', text: 'text' }] }] as const;

const PROVIDER_TERMS = {
  licence: "Prompts CC-BY-4.0, replies under their providers' terms",
  commercial: false,
  redistributable: false,
};

const battle = (sides: string, content = `coalesce(m.content, '')`) => ({
  messages: turns(`${sides}_a`, content),
  messages_b: turns(`${sides}_b`, content),
  model: 'model_a',
  model_b: 'model_b',
  winner: winner(`coalesce(winner, '')`),
  judge_type: HUMAN,
  language: language('language'),
});

export const chatbotArena33k: Source = {
  name: 'chatbot_arena_33k',
  repo: 'lmsys/chatbot_arena_conversations',
  revision: '1b6335d42a1d2c7e34870c905d03ab964f7f2bd8',
  kind: 'pairs',
  rawRows: 33_000,
  terms: { licence: 'Prompts CC-BY-4.0, replies CC-BY-NC-4.0', commercial: false, redistributable: true, gated: true },
  files: { glob: 'data/train-*.parquet', count: 1 },
  columns: { ...VOTE, conversation_a: TURNS, conversation_b: TURNS, language: 'text', tstamp: 'number' },
  mapping: { ...battle('conversation'), created_at: unixTime('tstamp') },
  notes: '"Both are bad" becomes `tie`. Many of these votes recur in `arena_pref_55k`.',
};

const interleaved = (replies: string) =>
  `flatten(list_transform(list_zip(asked, ${replies}), lambda t: [${user('t[1]')}, ${assistant(`coalesce(t[2], '')`)}]))`;

export const arenaPref55k: Source = {
  name: 'arena_pref_55k',
  repo: 'lmarena-ai/arena-human-preference-55k',
  revision: '18c298340948c0e7f7727399fd459cca6ce0ca6f',
  kind: 'pairs',
  rawRows: 57_477,
  terms: { licence: 'Apache-2.0', commercial: true, redistributable: true },
  files: { glob: 'train.csv', count: 1 },
  columns: {
    model_a: 'text',
    model_b: 'text',
    prompt: 'text',
    response_a: 'text',
    response_b: 'text',
    winner_model_a: 'text',
    winner_model_b: 'text',
    winner_tie: 'text',
  },
  from: `
    SELECT *, ${jsonStrings('prompt')} AS asked, ${jsonStrings('response_a')} AS a, ${jsonStrings('response_b')} AS b,
      concat_ws(',', winner_model_a, winner_model_b, winner_tie) AS flags
    FROM raw`,
  mapping: {
    malformed: `CASE WHEN (len(asked) = len(a) AND len(asked) = len(b)) IS NOT TRUE
      THEN 'prompt, response_a and response_b are not JSON lists of one length' END`,
    messages: interleaved('a'),
    messages_b: interleaved('b'),
    model: 'model_a',
    model_b: 'model_b',
    winner: `CASE flags WHEN '1,0,0' THEN 'a' WHEN '0,1,0' THEN 'b' WHEN '0,0,1' THEN 'tie' ELSE flags END`,
    judge_type: HUMAN,
  },
  notes: 'A missing reply is an empty string, which keeps the two sides aligned.',
};

export const arenaPref100k: Source = {
  ...chatbotArena33k,
  name: 'arena_pref_100k',
  repo: 'lmarena-ai/arena-human-preference-100k',
  revision: '72e85b3ddc9c81bf7b659d6b03d4126dfd8fb34a',
  rawRows: 106_134,
  terms: { ...PROVIDER_TERMS, gated: true },
  files: { glob: 'data/arena-explorer-preference-100k.parquet', count: 1 },
  notes: '"Both are bad" becomes `tie`. A missing reply is an empty string.',
};

export const arenaPref140k: Source = {
  name: 'arena_pref_140k',
  repo: 'lmarena-ai/arena-human-preference-140k',
  revision: '6322995ab34d7c2693e3f47dd13fa5caa0789a74',
  kind: 'pairs',
  rawRows: 135_634,
  terms: PROVIDER_TERMS,
  files: { glob: 'data/train-*.parquet', count: 7 },
  columns: { ...VOTE, conversation_a: PART_TURNS, conversation_b: PART_TURNS, language: 'text', timestamp: 'time' },
  mapping: { ...battle('conversation', partsText('m.content')), created_at: utc('"timestamp"') },
  notes:
    'A row holds the exchanges since the previous vote, so about a fifth start mid-conversation. An image becomes `[image]`, and "both are bad" `tie`.',
};

export const searchArena24k: Source = {
  name: 'search_arena_24k',
  repo: 'lmarena-ai/search-arena-24k',
  revision: 'fac8dcf86146c8773ef020095c5694c9b2bc98d7',
  kind: 'pairs',
  rawRows: 24_069,
  terms: PROVIDER_TERMS,
  files: { glob: 'data/search-arena-chat-24k.parquet', count: 1 },
  split: 'test',
  columns: { ...VOTE, messages_a: TURNS, messages_b: TURNS, languages: ['text'], timestamp: 'time' },
  mapping: {
    ...battle('messages'),
    winner: winner('winner'),
    judge_type: `CASE WHEN winner IS NOT NULL THEN ${HUMAN} END`,
    language: language('languages[1]'),
    created_at: utc('"timestamp"'),
  },
  notes: 'About half of the pairs had no vote. Replies keep their citation marks, but not the addresses behind them.',
};
