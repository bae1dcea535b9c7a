import { SHAREGPT_TURNS, sharegptTurns } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const sharegpt52k: Source = {
  name: 'sharegpt52k',
  repo: 'RyokoAI/ShareGPT52K',
  revision: '6f9b78cc1dd15dbb51d3c51ccc219c558962fd77',
  kind: 'conversations',
  rawRows: 90_665,
  terms: { licence: 'Unclear: scraped from shared pages', commercial: false, redistributable: false },
  files: { glob: 'sg_90k_part{1,2}.json', count: 2 },
  columns: { conversations: SHAREGPT_TURNS },
  mapping: { messages: sharegptTurns('conversations') },
  notes: 'Replies are HTML copied from the web page, kept as they are. Roles need not alternate, and chats repeat.',
};
