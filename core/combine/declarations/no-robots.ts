import { ENGLISH, turns, TURNS } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const noRobots: Source = {
  name: 'no_robots',
  repo: 'HuggingFaceH4/no_robots',
  revision: 'e6f9a4ac5c37faeb744ba9ecf0473184d7f8105b',
  kind: 'instructions',
  rawRows: 10_000,
  terms: { licence: 'CC-BY-NC-4.0', commercial: false, redistributable: true },
  files: { glob: 'data/{train,test}-*.parquet', count: 2 },
  columns: { messages: TURNS },
  mapping: { messages: turns('messages'), language: ENGLISH },
  notes: 'Written by people. Some rows are chats of several turns that open with a system message.',
};
