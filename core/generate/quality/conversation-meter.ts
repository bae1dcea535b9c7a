import { personaName } from '../replies/persona-name.ts';
import { asksForSomething } from '../replies/requests.ts';
import { unspokenTexts, type ConversationText } from './conversation-text.ts';
import { SHORT_TURN_WORDS, type Count, type TextFlag, type Withheld } from './flags.ts';
import { FoldedText } from './folded-text.ts';
import { hasPersonalData } from './personal-data.ts';
import { firstWords, phrasesFor, usesName } from './phrases.ts';
import { QuotationFinder } from './quotation.ts';
import { conversationBands, openingSketch, type OpeningSketch } from './similarity.ts';
import { distinctWords, Vocabulary } from './vocabulary.ts';
import type { ReleaseRules } from './withheld-reason.ts';

export interface Measurable extends ConversationText {
  /** Whether the persona wrote the opening from a brief. The opening is then the first of `contents`. */
  fromBrief: boolean;
  argumentErrors: number;
}

export interface Measures {
  withheld: Withheld | null;
  counts: Record<Count, number>;
  flags: Record<TextFlag, boolean>;
  /** The first words of each turn. */
  userOpenings: string[];
  assistantOpenings: string[];
  /** Near-duplicates are found afterwards, from these two. */
  bands: number[] | undefined;
  opening: OpeningSketch | undefined;
}

const RECITAL_WORDS = 8;
/** Thanks in a longer turn, or beside a question, is politeness and not a goodbye. */
const MAX_GOODBYE_WORDS = 25;

/** Measures one conversation after another, reusing its buffers. Without `rules`, nothing is withheld. */
export class ConversationMeter {
  /** The user's words in every conversation that was not withheld. */
  readonly vocabulary = new Vocabulary();
  /** The user's words in the conversation that was measured last. */
  readonly userText = new FoldedText();
  private readonly spoken = new FoldedText();
  private readonly recital = new QuotationFinder({ run: RECITAL_WORDS, whole: RECITAL_WORDS });
  private readonly rules?: ReleaseRules;

  constructor(rules?: ReleaseRules) {
    this.rules = rules;
  }

  measure(conversation: Measurable): Measures {
    const { contents, speakers, persona, profile, prompt, fromBrief } = conversation;
    const spoken = this.spoken.clear();
    const userText = this.userText.clear();
    const userTurns: string[] = [];
    const userTurnWords: number[] = [];
    const assistantTurns: string[] = [];
    for (const [index, turn] of contents.entries()) {
      // An assistant's message that only calls tools says nothing to the user.
      if (speakers[index] === 't' || (speakers[index] === 'a' && turn === '' && speakers[index + 1] === 't')) continue;
      const before = spoken.wordCount;
      spoken.append(turn);
      if (speakers[index] === 'u') {
        userTurns.push(turn);
        userTurnWords.push(spoken.wordCount - before);
        userText.append(turn);
      } else assistantTurns.push(turn);
    }

    const { phrases, isReadable } = phrasesFor(assistantTurns[0], userTurns.at(-1) ?? prompt);
    const thankful = userTurns.map((turn) => phrases.thanks(turn));
    const isGoodbye = (at: number): boolean =>
      thankful[at] === true && (userTurnWords[at] ?? 0) <= MAX_GOODBYE_WORDS && !asksForSomething(userTurns[at] ?? '');
    const name = persona ? personaName(persona) : undefined;
    // A brief is not a part of the conversation, but an opening and a log are.
    const otherTexts = [
      ...(conversation.logTexts ?? (fromBrief ? [] : [prompt ?? ''])),
      ...unspokenTexts(conversation),
    ];
    const measures: Measures = {
      withheld: null,
      counts: {
        user_turns: userTurns.length,
        user_words: userText.wordCount,
        user_distinct_words: distinctWords(userText),
        short_turns: userTurnWords.filter((words) => words <= SHORT_TURN_WORDS).length,
        thanks_turns: thankful.filter(Boolean).length,
        assistant_turns: assistantTurns.length,
        assistant_words: spoken.wordCount - userText.wordCount,
        unread_turns: isReadable ? 0 : userTurns.length + assistantTurns.length,
        tool_calls: conversation.toolArguments?.length ?? 0,
        argument_errors: conversation.argumentErrors,
      },
      flags: {
        assistant_like: userTurns.some(phrases.soundsLikeAssistant),
        refusal: assistantTurns.some(phrases.refuses),
        disowned: userTurns.some(phrases.disownsPrompt),
        names_persona: !!name && [...userTurns, ...assistantTurns].some((turn) => usesName(turn, name)),
        recites_profile: userText.wordCount > 0 && this.recital.of(profile ?? '').isIn(userText),
        thanks_loop: thankful.some((_, at) => thankful[at + 1] && isGoodbye(at) && isGoodbye(at + 1)),
        open_question: speakers.endsWith('u') && asksForSomething(contents.at(-1) ?? ''),
        personal_data: [...userTurns, ...assistantTurns, ...otherTexts].some(hasPersonalData),
      },
      userOpenings: userTurns.map(firstWords),
      assistantOpenings: assistantTurns.map(firstWords),
      bands: conversationBands(spoken),
      opening: fromBrief ? openingSketch(userText, userTurnWords[0] ?? 0) : undefined,
    };
    // This comes last, because it adds tool calls and reasoning to the spoken text.
    measures.withheld = this.rules?.reasonToWithhold(conversation, spoken) ?? null;
    if (!measures.withheld) this.vocabulary.add(userText);
    return measures;
  }
}
