import { speaksAsAssistant } from './assistant-voice.ts';
import { textFault, type Fault, type Reading } from './faults.ts';
import { findJsonObject } from './json-object.ts';
import { leavesLanguage } from './language.ts';
import { containsLoop } from './loops.ts';
import { personaName } from './persona-name.ts';
import { anyOf, ownWords } from './prose.ts';
import { separateReasoning } from './reasoning.ts';
import { asksForSomething } from './requests.ts';
import { stripUserHeader, writesAssistantTurn } from './speakers.ts';
import { stripTemplateMarkers } from './template-markers.ts';

export interface PersonaContext {
  /** The texts of the earlier messages. It is empty for an opening that is written from a brief. */
  transcript: readonly string[];
  profile: string;
  /** The user's own earlier messages. Without them, only the first message is known to be the user's. */
  userTurns?: readonly string[];
}

const THINKS_ALOUD = anyOf(
  String.raw`\bmy (?:instructions|persona|system prompt) (?:say|says|tell|tells|states?) (?:that )?(?:I|me)\b`,
  String.raw`\bI(?:'m| am)? (?:supposed to |should |need to )?(?:play|playing|role-?play(?:ing)?|simulat(?:e|ing)) (?:as )?the (?:user|persona|person)\b`,
  String.raw`\bI (?:should|will|need to) set \W?done\b`,
  String.raw`</?reply>|^<what you type>$|^\.\.\.$|^the assistant replied:`,
);
/** The format's own `done` field, written once more at the end of the message. */
const TRAILING_DONE = /(?<=[.!?])\s{1,4}[([]?"?done"?: ?(?:true|false)[)\]]?\.?$/i;
/** People do repeat a short message, such as "go on". */
const MAX_REPEATABLE_LENGTH = 60;

/** Checks and cleans the persona's `{"message", "done"}`. `asks` says whether the message needs an answer. */
export function readPersonaReply(content: string, context: PersonaContext): Reading<{ asks: boolean }> {
  const { transcript, profile } = context;
  if (content.trim() === '') return { fault: 'blank' };
  const { message: written, done } = findJsonObject(content) ?? {};
  if (typeof written !== 'string' || typeof done !== 'boolean') return { fault: 'ill_formed' };

  // A lone surrogate is an escape in the JSON, so it can only be repaired now that the JSON is parsed.
  const wellFormed = written.toWellFormed().trim();
  // Reasoning inside the message means that the model lost track of the format, so the rest is not trusted either.
  if (separateReasoning(wellFormed, transcript)?.answer !== wellFormed) return { fault: 'leaked_reasoning' };
  const unmarked = stripTemplateMarkers(wellFormed, transcript);
  if (unmarked === undefined) return { fault: 'template_marker' };
  const name = personaName(profile);
  const names = name ? [name, name.split(' ')[0] ?? name] : [];
  const message = stripUserHeader(unmarked.trim(), names).replace(TRAILING_DONE, '');

  const fault = textFault(message) ?? faultOf(message, context);
  if (fault) return { fault: fault === 'blank' && done ? 'blank_goodbye' : fault };
  return { content: message, done, asks: asksForSomething(message) };
}

function faultOf(
  message: string,
  { transcript, userTurns = transcript.slice(0, 1) }: PersonaContext,
): Fault | undefined {
  const voice = ownWords(message);
  if (THINKS_ALOUD.test(voice)) return 'leaked_reasoning';
  if (writesAssistantTurn(message, transcript)) return 'both_sides';
  if (containsLoop(message, transcript)) return 'runaway';
  if (speaksAsAssistant(voice)) return 'role_drift';
  if (message === transcript[0]?.trim()) return 'echo';
  if (message.length > MAX_REPEATABLE_LENGTH && transcript.includes(message)) return 'echo';
  return leavesLanguage(message, userTurns) ? 'wrong_language' : undefined;
}
