import { assistant, ENGLISH, humanAssistantTranscript, LLM, withReply } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const nectar: Source = {
  name: 'nectar',
  repo: 'berkeley-nest/Nectar',
  revision: '3c6b4c47fa1cc38869f9f32dce1699f7abad8b06',
  kind: 'pairs',
  rawRows: 182_954,
  terms: {
    licence: 'Apache-2.0, limited to research that does not compete with OpenAI',
    commercial: false,
    redistributable: true,
    contains: ['lmsys_chat_1m', 'sharegpt52k', 'hh_rlhf', 'ultrafeedback'],
  },
  files: { glob: 'data/rlaif.parquet', count: 1 },
  columns: { prompt: 'text', answers: [{ rank: 'number', answer: 'text', model: 'text' }] },
  from: `
    SELECT *, CASE WHEN said[-1] = ${assistant(`''`)} THEN said[:-2] ELSE said END AS asked,
      ranked[1] AS a, ranked[2:][-1] AS b
    FROM (
      SELECT *, ${humanAssistantTranscript('prompt')} AS said,
        list_sort(list_filter(answers, lambda r: isfinite(r.rank))) AS ranked
      FROM raw)`,
  mapping: {
    dropped: `CASE WHEN len(ranked) = 0 THEN 'no ranked replies' END`,
    messages: withReply('asked', 'a.answer'),
    messages_b: `CASE WHEN b IS NOT NULL THEN ${withReply('asked', 'b.answer')} END`,
    model: 'a.model',
    model_b: 'b.model',
    winner: `CASE WHEN a.answer = b.answer OR a.rank = b.rank THEN 'tie' WHEN b IS NOT NULL THEN 'a' END`,
    judge_type: LLM,
    language: ENGLISH,
  },
  notes: 'Of seven ranked replies, the first and the last are kept, the first as side A.',
};
