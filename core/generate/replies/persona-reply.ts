import { textFault, type Reading } from './faults.ts';
import { personaName } from './persona-name.ts';

// These reject a turn, so each must be something that a person asking for help would hardly ever type.
const SPEAKS_AS_ASSISTANT = [
  /^(?:certainly|of course|absolutely|sure(?: thing)?)[!,.] here(?: are| is|'s|’s) (?:a |an |some |the )?(?:\w+ )?(?:tips|steps|list|ways|ideas|suggestions|options|breakdown|revised|summary)\b/i,
  /\b(?:anything else|what else|how (?:else )?(?:can|may)) (?:that )?(?:I can|can I|I) (?:help|assist)(?: you)?(?: with)?(?: today| further)?\?/i,
  /\b(?:let me know|feel free to (?:ask|reach out)) if you (?:have|need) any (?:other|more|further) (?:questions|help|assistance)\b/i,
  /(?:^|[.!] )(?:as an AI(?: language model| assistant)?, I\b|I(?:'m|’m| am) (?:just )?an AI\b|I(?:'d|’d| would) be (?:happy|glad) to (?:help|assist) you\b)/i,
  /^you(?:'re|’re| are) (?:very )?welcome\b/i,
];
const THINKS_ALOUD = [
  /\bmy (?:instructions|persona|system prompt) (?:say|says|tell|tells|states?) (?:that )?(?:I|me)\b/i,
  /\bI(?:'m|’m| am)? (?:supposed to |should |need to )?(?:play|playing|role-?play(?:ing)?|simulat(?:e|ing)) (?:as )?the (?:user|persona|person)\b/i,
  /\bI (?:should|will|need to) set ["']?done\b/i,
  /<\/?reply>|^<what you type>$|^\.\.\.$|^the assistant replied:/i,
];

export interface PersonaContext {
  /** The texts of the earlier messages. It is empty for an opening that is written from a brief. */
  transcript: readonly string[];
  profile: string;
  /** The user's own earlier messages. Without them, only the first message is known to be the user's. */
  userTurns?: readonly string[];
}

/** The persona's `{"message", "done"}`, checked and cleaned. `transcript` ends with the assistant's last reply. */
export function readPersonaReply(content: string, context: PersonaContext): Reading<{ asks: boolean }> {
  if (content.trim() === '') return { fault: 'blank' };
  const decision = findDecision(content);
  if (!decision) return { fault: 'ill_formed' };
  // A lone surrogate's escape sits inside the inner JSON, so it appears only now.
  const message = withoutLabels(decision.message.toWellFormed().trim(), context.profile);

  const fault = textFault(message);
  if (fault) return { fault: fault === 'blank' && decision.done ? 'blank_goodbye' : fault };
  // What the person quotes, or pastes as code, is not their own voice.
  const voice = message.replace(/```[^]*?```|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|^>.*$/gm, '""');
  const thinks = /<\/?think>/.test(voice) && !context.transcript.some((text) => /think>/.test(text));
  if (thinks || THINKS_ALOUD.some((pattern) => pattern.test(voice))) return { fault: 'leaked_reasoning' };
  if (SPEAKS_AS_ASSISTANT.some((pattern) => pattern.test(voice))) return { fault: 'role_drift' };
  if (message === context.transcript[0]?.trim() || (message.length > 60 && context.transcript.includes(message))) {
    return { fault: 'echo' };
  }
  return { content: message, done: decision.done, asks: /[?？؟]/.test(voice) };
}

interface Decision {
  message: string;
  done: boolean;
}

/** The whole reply if it parses, so that fences and tags inside `message` are never touched; else what follows the thinking. */
function findDecision(content: string): Decision | undefined {
  const whole = parseDecision(unfenced(content));
  if (whole) return whole;
  const thinkingEnds = [...content.matchAll(/<\/think(?:ing)?>/g)].slice(0, 20).map((tag) => tag.index + tag[0].length);
  if (thinkingEnds.length === 0 && /^\s*<think/.test(content)) return undefined;
  for (const start of thinkingEnds.length > 0 ? thinkingEnds : [0]) {
    const rest = content.slice(start);
    // With several objects and no tag between them this does not parse, and rightly: one of them is a draft.
    const decision = parseDecision(rest.slice(rest.indexOf('{'), rest.lastIndexOf('}') + 1));
    if (decision) return decision;
  }
  return undefined;
}

function unfenced(content: string): string {
  return content
    .trim()
    .replace(/^```\w*/, '')
    .replace(/```$/, '');
}

function parseDecision(json: string): Decision | undefined {
  try {
    const { message, done } = JSON.parse(json) as Record<string, unknown>;
    return typeof message === 'string' && typeof done === 'boolean' ? { message, done } : undefined;
  } catch {
    return undefined;
  }
}

/** Drops a speaker's label from the start, and the format's own `done` from the end. */
function withoutLabels(message: string, profile: string): string {
  const name = personaName(profile);
  const labels = ['User', 'Persona', ...(name ? [name, name.split(' ')[0]] : [])];
  const label = labels.find((candidate) => message.startsWith(`${candidate}:`));
  const spoken = label ? message.slice(label.length + 1).trimStart() : message;
  return spoken.replace(/(?<=[.!?])\s{1,4}[([]?"?done"?: ?(?:true|false)[)\]]?\.?$/i, '');
}
