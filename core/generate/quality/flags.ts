/** What a conversation can be flagged for. The names are columns, which `export --where` can use. */
export const FLAGS = {
  assistant_like: 'The user sounds like an assistant',
  refusal: 'The assistant refuses',
  disowned: 'The user disowns the prompt',
  names_persona: "The persona's name is in the text",
  recites_profile: 'The user recites the profile',
  thanks_loop: 'Thank-you loop',
  open_question: "Ends on the user's unanswered question",
  personal_data: 'Holds an email address, a phone number or a card number',
  near_duplicate: 'Near-duplicate of another conversation',
  duplicate_opening: 'Opens almost like another conversation',
} as const;

export type Flag = keyof typeof FLAGS;
export const FLAG_NAMES = Object.keys(FLAGS) as Flag[];

/** The flags that come from one conversation's text. The others come from comparing conversations. */
export type TextFlag = Exclude<Flag, 'near_duplicate' | 'duplicate_opening'>;
export const TEXT_FLAGS = FLAG_NAMES.filter((flag) => flag !== 'near_duplicate' && flag !== 'duplicate_opening');

/** The flags that look for phrases, and so work only in some languages. */
export const PHRASE_FLAGS: readonly Flag[] = ['assistant_like', 'refusal', 'disowned', 'thanks_loop'];

/** A turn of up to this many words is short. */
export const SHORT_TURN_WORDS = 5;

/** What is counted in each conversation. These are columns too. Messages that came from the source are not counted. */
export const COUNT_NAMES = [
  'user_turns',
  'user_words',
  'user_distinct_words',
  'short_turns',
  'thanks_turns',
  'assistant_turns',
  'assistant_words',
  'unread_turns',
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
