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
    cause: 'the persona repeated an earlier message or its instructions',
    note: 'Do not repeat an earlier message or these instructions. Say something new.',
  },
  template_marker: {
    cause: "the reply held tokens of a chat template; check the server's chat template and stop tokens",
    note: 'Write plain text, with no special tokens.',
  },
  both_sides: {
    cause: 'the reply went on to write both sides of the conversation',
    note: 'Write one message of your own, and stop there.',
  },
  wrong_language: {
    cause: 'the persona changed language',
    note: 'Write in the same language as your earlier messages.',
  },
  tool_call_as_text: {
    cause: "a tool call arrived as text, so the server's tool parser is missing or misconfigured for this model",
    note: 'Do not write a tool call in the text of your reply.',
  },
  unexpected_tool_call: {
    cause: 'the model called a tool when it had none to call',
    note: 'No tool is available now. Answer in words.',
  },
  bad_arguments: {
    cause: "a tool call's arguments did not fit the tool's schema",
    note: "A tool's arguments must be one JSON object that fits its schema.",
  },
  unknown_tool: {
    cause: 'the model called a tool that it was not offered',
    note: 'Call only the tools that you were given, by their exact names.',
  },
  bad_verdict: {
    cause: "the judge's reply was not the JSON that was asked for",
    note: 'Answer with exactly one JSON object, in the form that was described.',
  },
} as const;

export type Fault = keyof typeof FAULTS;

/** A reply that must be asked for again, or the cleaned message. */
export type Reading<Extra = { reasoningText?: string }> =
  { fault: Fault } | ({ fault?: undefined; content: string; done: boolean } & Extra);

/** A NUL is how some models botch an accent: removing it would leave "cafe9", so the reply is asked for again. */
export function textFault(text: string): Fault | undefined {
  if (!/[^\s\p{Cf}]/u.test(text)) return 'blank';
  return text.includes('\0') ? 'garbled' : undefined;
}
