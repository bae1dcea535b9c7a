import type { Transcript } from '../core/generate/run/assignment.ts';
import type { Ending } from '../core/generate/self-play/conversation.ts';
import type { RoleSettings } from '../core/generate/self-play/script.ts';
import type { StepRequest } from '../core/generate/self-play/step-request.ts';

// An activity that format 1 scheduled can still be pending in an open workflow. These bring its input up to date.

export interface Format1TurnRequest {
  settings: RoleSettings;
  profile?: string;
  style?: string;
  prompt: string;
  /** The assistant's turn first, and then alternating. */
  earlier: { content: string; endpoint: string; input: number }[];
}

export function upgradeRequest({ prompt, earlier, ...rest }: Format1TurnRequest): StepRequest {
  const texts = [prompt, ...earlier.map(({ content }) => content)];
  return {
    ...rest,
    step: { kind: earlier.length % 2 === 0 ? 'assistant' : 'persona' },
    messages: texts.map((content, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', content })),
    replica: earlier.at(-1)?.endpoint,
    earlierInput: earlier.at(-2)?.input,
  };
}

export function upgradeTranscript({ ending, ...transcript }: Transcript & { ending?: Ending }): Transcript {
  return { ...transcript, ...ending };
}
