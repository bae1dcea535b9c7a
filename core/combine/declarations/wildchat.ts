import { language, turns, TURNS, utc } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const wildchat: Source = {
  name: 'wildchat',
  repo: 'allenai/WildChat',
  revision: 'f66566ceaaeb619dd98ffb0f3bf3ce1f86775ac4',
  kind: 'conversations',
  rawRows: 529_428,
  terms: { licence: 'ODC-BY', commercial: true, redistributable: true },
  files: { glob: 'data/train-*.parquet', count: 6 },
  columns: { conversation: TURNS, model: 'text', language: 'text', timestamp: 'time' },
  mapping: {
    messages: turns('conversation'),
    model: 'model',
    language: language('language'),
    created_at: utc('"timestamp"'),
  },
  notes: 'Largely repeated in `wildchat_1m`. User messages can be empty.',
};

export const wildchat1m: Source = {
  ...wildchat,
  name: 'wildchat_1m',
  repo: 'allenai/WildChat-1M',
  revision: '7d6490e462285cf85d91eabea0f9a954fbddcd1f',
  rawRows: 837_989,
  files: { glob: 'data/train-*.parquet', count: 14 },
  notes: 'The time is that of the last reply. IP hashes, locations and request headers are left out.',
};
