/**
 * Why a reply is asked for again. `cause` is for the failure if it keeps happening. `note` goes at the end of the next
 * request and never into the transcript: at temperature 0 the same request would bring the same reply.
 */
export const FAULTS = {
  cut_off: { cause: 'the reply was cut off at the token cap', note: 'Keep the answer short enough to finish it.' },
  runaway: { cause: 'the reply looped until it was stopped', note: 'Answer once, without repeating yourself.' },
  blank: { cause: 'the reply was blank', note: 'Please write out the answer.' },
  garbled: { cause: 'the reply held control characters', note: 'Write accented letters as they are, not as escapes.' },
  leaked_reasoning: {
    cause: "the model's reasoning leaked into the reply",
    note: 'Give the final text only, with no planning or notes.',
  },
  ill_formed: {
    cause: 'the reply was not the JSON that was asked for',
    note: 'Answer with exactly one JSON object, with the keys "message" (text) and "done" (true or false).',
  },
  blank_goodbye: {
    cause: 'the reply was blank',
    note: 'If you are leaving, "message" still needs a few closing words.',
  },
  role_drift: {
    cause: "the persona slid into the assistant's role",
    note: 'You are the person asking, not the assistant. Do not answer, advise or offer help.',
  },
  echo: {
    cause: 'the persona repeated an earlier message',
    note: 'Do not repeat an earlier message. Say something new, or end the chat.',
  },
} as const;

export type Fault = keyof typeof FAULTS;

export type Reading = { fault: Fault } | { fault?: undefined; content: string; done: boolean };

/** A NUL is how some models botch an accent: removing it would leave "cafe9", so the reply is asked for again. */
export function textFault(text: string): Fault | undefined {
  if (!/[^\s\p{Cf}]/u.test(text)) return 'blank';
  return text.includes('\0') ? 'garbled' : undefined;
}
