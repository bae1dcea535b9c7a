import type { ChatMessage } from '../../model/chat-request.ts';
import { fillTemplate } from '../job/template.ts';
import { readPersonaReply } from '../replies/persona-reply.ts';
import { FORMAT_1_INSTRUCTIONS } from './format-1-instructions.ts';
import type { ModelCall } from './model-call.ts';
import type { StepRequest } from './step-request.ts';

const MIN_COPY_LENGTH = 20;

/** The opening and two follow-ups. */
const MESSAGES_BEFORE_LATE_REMINDER = 3;

const SCHEMA = {
  type: 'object',
  properties: { message: { type: 'string' }, done: { type: 'boolean' } },
  required: ['message', 'done'],
  additionalProperties: false,
};

/**
 * The chat from the persona's side, where the user's messages are the model's own turns. The instructions are a user
 * turn, so that roles alternate as strict chat templates demand. A request only ever grows at its end.
 */
export function personaCall({ messages, instructions, profile = '', style = '', brief = '' }: StepRequest): ModelCall {
  const {
    intro,
    aim = '',
    reminder,
    lateReminder = reminder,
    answersClosings,
  } = instructions?.persona ?? FORMAT_1_INSTRUCTIONS.persona;
  const [typing = ''] = style.split('\n');
  const values = new Map(Object.entries({ profile, style, typing, brief, aim }));
  const task = fillTemplate(intro, values);
  const chat: ChatMessage[] = [{ role: 'user', content: task }];
  let heard: string[] = [];
  for (const [index, { role, content }] of messages.entries()) {
    if (role === 'user') chat.push({ role: 'assistant', content: JSON.stringify({ message: content, done: false }) });
    else heard.push(content);
    // The assistant may speak several times between its tool calls.
    if (heard.length === 0 || messages[index + 1]?.role === 'assistant') continue;
    const isLate = chat.filter((message) => message.role === 'assistant').length >= MESSAGES_BEFORE_LATE_REMINDER;
    const replied = `The assistant replied:\n<reply>\n${heard.join('\n\n')}\n</reply>\n\n${fillTemplate(isLate ? lateReminder : reminder, values)}`;
    // A log may begin with the assistant's greeting.
    const before = chat.length === 1 ? `${chat.pop()?.content}\n\n` : '';
    chat.push({ role: 'user', content: before + replied });
    heard = [];
  }

  return {
    messages: chat,
    schema: SCHEMA,
    read({ content }) {
      const reading = readPersonaReply(content, {
        transcript: messages.map((message) => message.content),
        userTurns: messages.filter(({ role }) => role === 'user').map((message) => message.content),
        profile,
      });
      const isOpening = messages.length === 0;
      if (reading.fault) return { fault: isOpening && reading.fault === 'blank_goodbye' ? 'blank' : reading.fault };
      if (isOpening && isCopiedFrom(task, reading.content)) return { fault: 'echo' };
      // Nobody leaves before they have asked.
      const done = reading.done && !isOpening;
      const needsAnswer = (done && answersClosings && reading.asks) || undefined;
      return { message: { role: 'user', content: reading.content, done, needsAnswer } };
    },
  };
}

/** A small model may hand back the brief, or an example from its instructions, in place of an opening of its own. */
function isCopiedFrom(task: string, opening: string): boolean {
  const text = task.toLowerCase();
  const copy = opening.toLowerCase();
  // A few words may be in the brief by chance, so they count only if they are a whole quoted example.
  return copy.length >= MIN_COPY_LENGTH ? text.includes(copy) : text.includes(`"${copy}"`);
}
