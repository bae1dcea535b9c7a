import { language, turns, TURNS } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const lmsysChat1m: Source = {
  name: 'lmsys_chat_1m',
  repo: 'lmsys/lmsys-chat-1m',
  revision: '200748d9d3cddcc9d782887541057aca0b18c5da',
  kind: 'conversations',
  rawRows: 1_000_000,
  terms: { licence: 'LMSYS-Chat-1M agreement', commercial: false, redistributable: false, gated: true },
  files: { glob: 'data/train-*.parquet', count: 6 },
  columns: { conversation: TURNS, model: 'text', language: 'text' },
  mapping: { messages: turns('conversation'), model: 'model', language: language('language') },
  notes: 'Personal names were replaced upstream by placeholders. There are no dates.',
};
