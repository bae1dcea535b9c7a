import { SHAREGPT_TURNS, sharegptTurns } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const collectiveCognition: Source = {
  name: 'collective_cognition',
  repo: 'CollectiveCognition/chats-data-2023-09-27',
  kind: 'conversations',
  rawRows: 200,
  terms: { licence: 'MIT', commercial: true, redistributable: true },
  files: { glob: '*.json', count: 1 },
  columns: { conversations: SHAREGPT_TURNS, model_name: 'text' },
  mapping: { messages: sharegptTurns('conversations'), model: 'model_name' },
  notes: 'Chats that their users chose to share. A few replies are empty.',
};
