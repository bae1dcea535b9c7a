import seedrandom from 'seedrandom';
import type { ChatMessage } from '../../model/chat-request.ts';

// What is the same for every conversation comes first, and a request only grows at its end, so prefix caches hit.
const INSTRUCTIONS = `You are playing a person who is using an AI chat assistant. You write only that person's messages. You are the one who wants something: never help, advise, explain or offer as an assistant would.

How to write:
- Let the profile below shape your voice, your vocabulary and what you care about. Do not introduce yourself, give your name or recite the profile. Mention a personal detail only if it matters to what you are asking.
- The first message is yours, even if it seems unlike you. You had a reason to send it, so stay with it.
- Type as people do in a chat box. Most messages are a sentence or two, and a few blunt words are fine. Skip the praise and thanks that people do not bother to type.
- React to what the assistant really said. Ask for a change, question a claim, add a constraint, go deeper, or say that it missed the point. You do not have to agree or be satisfied.
- Write in the language of your first message.

When to end:
- Set "done" to true when you have what you need, lose interest or give up. That message is your last, and gets no reply, so it must not ask for anything.
- If you have nothing left to say but thanks, you are done.

Answer with one JSON object and nothing else:
{"message": "<what you type>", "done": <true or false>}`;

// Near the end of each request, because a model drifts into the other role as the chat grows.
const REMINDER = `Now write your next message to the assistant, as the person, in JSON: {"message": "...", "done": true or false}`;

// Mild on purpose: models turn strong rules into caricature.
const STYLES = [
  'You tend to keep messages short.',
  'You tend to be direct, and skip pleasantries.',
  'You write casually, and do not fuss over capitals.',
  'You like to check a detail before you trust an answer.',
  'You usually want something concrete that you can use.',
  'You are a little pressed for time.',
  'You are curious, and follow what interests you.',
  'You write in full, plain sentences.',
];

export const PERSONA_SCHEMA = {
  type: 'object',
  properties: { message: { type: 'string' }, done: { type: 'boolean' } },
  required: ['message', 'done'],
  additionalProperties: false,
};

export function drawStyle(seed: string): string {
  return STYLES[Math.floor(seedrandom.alea(`style:${seed}`)() * STYLES.length)] ?? '';
}

/**
 * The chat from the persona's side: its own messages, the opening included, are the model's turns. The instructions
 * are a user turn, so roles alternate as strict templates demand, with or without a system prompt.
 */
export function personaMessages(transcript: readonly string[], profile: string, style: string): ChatMessage[] {
  const brief = `${INSTRUCTIONS}\n\nYour profile:\n${profile}\n${style}\n\nThe chat is empty. Write your first message.`;
  return [
    { role: 'user', content: brief },
    ...transcript.map((text, index): ChatMessage =>
      index % 2 === 0
        ? { role: 'assistant', content: JSON.stringify({ message: text, done: false }) }
        : { role: 'user', content: `The assistant replied:\n<reply>\n${text}\n</reply>\n\n${REMINDER}` },
    ),
  ];
}
