/** What a conversation can be flagged for. The names are columns, which `export --where` can use. */
export const FLAGS = {
  assistant_like: 'The user sounds like an assistant',
  refusal: 'The assistant refuses',
  disowned: 'The user disowns the prompt',
  names_persona: "The persona's name is in the text",
  recites_profile: 'The user recites the profile',
  thanks_loop: 'Thank-you loop',
  open_question: "Ends on the user's unanswered question",
  near_duplicate: 'Near-duplicate of another conversation',
} as const;

export type Flag = keyof typeof FLAGS;
export const FLAG_NAMES = Object.keys(FLAGS) as Flag[];

/** A turn of up to this many words is short. */
export const SHORT_TURN_WORDS = 5;

/** Counts for each conversation, also columns. "User" is every user turn after the opening prompt. */
export const COUNT_NAMES = [
  'user_turns',
  'user_words',
  'user_distinct_words',
  'short_turns',
  'thanks_turns',
  'assistant_turns',
  'assistant_words',
  'tool_calls',
  'argument_errors',
] as const;

export type Count = (typeof COUNT_NAMES)[number];

/**
 * Why a finished conversation is left out of the release. Each description follows "Withheld:".
 * If several reasons apply, the first one listed here is given.
 */
export const WITHHELD = {
  excluded: 'listed in release.exclude',
  low_score: 'scored below judge.minScore',
  quotes_prompt: 'quotes its prompt',
  quotes_persona: 'quotes its persona',
  quotes_system: 'quotes a system prompt',
  over_target: 'finished after the target was reached',
} as const;

export type Withheld = keyof typeof WITHHELD;
