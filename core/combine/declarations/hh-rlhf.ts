import { ENGLISH, HUMAN, humanAssistantTranscript } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

export const hhRlhf: Source = {
  name: 'hh_rlhf',
  repo: 'Anthropic/hh-rlhf',
  kind: 'pairs',
  rawRows: 169_352,
  terms: { licence: 'MIT', commercial: true, redistributable: true },
  files: {
    glob: '{harmless-base,helpful-base,helpful-online,helpful-rejection-sampled}/{train,test}.jsonl.gz',
    count: 8,
  },
  columns: { chosen: 'text', rejected: 'text' },
  mapping: {
    messages: humanAssistantTranscript('chosen'),
    messages_b: humanAssistantTranscript('rejected'),
    winner: `'a'`,
    judge_type: HUMAN,
    language: ENGLISH,
  },
  notes:
    'Side A always wins: it is the more helpful or, in the harmless part, the less harmful. Turns are cut from one string, so a reply that imitates the delimiter becomes several. Much of the text is offensive. The red-team transcripts are left out.',
};
