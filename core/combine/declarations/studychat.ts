import { ENGLISH, turns, TURNS, unixTime, user, withReply } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const studychat: Source = {
  name: 'studychat',
  repo: 'wmcnicho/StudyChat',
  revision: '24d7987d9fbb30d9da12acc53455a10f1cdd2d7f',
  kind: 'conversations',
  rawRows: 16_851,
  terms: { licence: 'CC-BY-4.0', commercial: true, redistributable: true, gated: true },
  files: { glob: 'data.jsonl', count: 1 },
  columns: { messages: TURNS, prompt: 'text', response: 'text', timestamp: 'number' },
  from: `
    SELECT *, CASE
        WHEN history[-1] = ${user('prompt')} THEN history
        WHEN history[-2] = ${user('prompt')} AND history[-1].content = response THEN history[:-2]
        ELSE list_append(history, ${user('prompt')}) END AS asked
    FROM (SELECT *, ${turns('messages')} AS history FROM raw)`,
  mapping: {
    messages: withReply('asked', 'response'),
    model: `'gpt-4o-mini'`,
    language: ENGLISH,
    created_at: unixTime('"timestamp" / 1000'),
  },
  notes: 'A row is one exchange with the history before it, so the early turns of a chat recur in several rows.',
};
