import { personaName } from '../replies/persona-name.ts';
import { SHORT_TURN_WORDS, type Count, type Flag, type Withheld } from './flags.ts';
import { FoldedText } from './folded-text.ts';
import { asks, disownsPrompt, openingOf, refuses, soundsLikeAssistant, thanks, usesName } from './phrases.ts';
import { QuotationFinder, RELEASE_RULE } from './quotation.ts';
import { distinctWords, similarityBands, Vocabulary } from './variety.ts';

/** A conversation to measure. A source that is null is not checked. */
export interface Measurable {
  /** Every message after the opening prompt, and a letter for each: `u` for the user, `a` for the assistant. */
  contents: string[];
  speakers: string;
  excluded: boolean;
  prompt: string | null;
  persona: string | null;
  profile: string | null;
  assistantSystem: string | null;
  personaSystem: string | null;
}

export interface Measures {
  withheld: Withheld | null;
  counts: Record<Count, number>;
  /** Near-duplicates are found afterwards, from `bands`. */
  flags: Record<Exclude<Flag, 'near_duplicate'>, boolean>;
  userOpenings: string[];
  assistantOpenings: string[];
  bands: number[] | undefined;
}

const SOURCES = [
  ['prompt', 'quotes_prompt'],
  ['persona', 'quotes_persona'],
  ['profile', 'quotes_persona'],
  ['assistantSystem', 'quotes_system'],
  ['personaSystem', 'quotes_system'],
] as const;

const RECITAL_WORDS = 8;
/** Thanks in a longer turn, or beside a question, is politeness and not a goodbye. */
const GOODBYE_WORDS = 25;

/** Measures one conversation after another. */
export class ConversationMeter {
  /** The user's words in every conversation that was not withheld. */
  readonly vocabulary = new Vocabulary();
  private readonly allText = new FoldedText();
  private readonly userText = new FoldedText();
  private readonly recital = new QuotationFinder({ run: RECITAL_WORDS, whole: RECITAL_WORDS });
  private readonly checks = SOURCES.map(([key, reason]) => ({
    key,
    reason,
    finder: new QuotationFinder(RELEASE_RULE),
  }));

  measure(conversation: Measurable): Measures {
    const { contents, speakers, persona, profile } = conversation;
    const allText = this.allText.clear();
    const userText = this.userText.clear();
    const userTurns: string[] = [];
    const assistantTurns: string[] = [];
    let shortTurns = 0;
    let thanksTurns = 0;
    let goodbyes = 0;
    let thanksLoop = false;
    for (const [index, turn] of contents.entries()) {
      const before = allText.wordCount;
      const words = allText.append(turn).wordCount - before;
      if (speakers[index] !== 'u') {
        assistantTurns.push(turn);
        continue;
      }
      userTurns.push(turn);
      userText.append(turn);
      const thankful = thanks(turn);
      if (thankful) thanksTurns++;
      if (words <= SHORT_TURN_WORDS) shortTurns++;
      goodbyes = thankful && words <= GOODBYE_WORDS && !asks(turn) ? goodbyes + 1 : 0;
      thanksLoop ||= goodbyes >= 2;
    }

    const withheld = conversation.excluded
      ? 'excluded'
      : (this.checks.find(({ key, finder }) => finder.of(conversation[key] ?? '').isIn(allText))?.reason ?? null);
    if (!withheld) this.vocabulary.add(userText);
    const name = persona ? personaName(persona) : undefined;
    return {
      withheld,
      counts: {
        user_turns: userTurns.length,
        user_words: userText.wordCount,
        user_distinct_words: distinctWords(userText),
        short_turns: shortTurns,
        thanks_turns: thanksTurns,
        assistant_turns: assistantTurns.length,
        assistant_words: allText.wordCount - userText.wordCount,
        tool_calls: 0,
        argument_errors: 0,
      },
      flags: {
        assistant_like: userTurns.some(soundsLikeAssistant),
        refusal: assistantTurns.some(refuses),
        disowned: userTurns.some(disownsPrompt),
        names_persona: !!name && contents.some((turn) => usesName(turn, name)),
        recites_profile: userText.wordCount > 0 && this.recital.of(profile ?? '').isIn(userText),
        thanks_loop: thanksLoop,
        open_question: speakers.endsWith('u') && asks(contents.at(-1) ?? ''),
      },
      userOpenings: userTurns.map(openingOf),
      assistantOpenings: assistantTurns.map(openingOf),
      bands: similarityBands(allText),
    };
  }
}
