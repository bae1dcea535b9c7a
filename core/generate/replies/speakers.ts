import { anyOf, isIntroduced, maskCode } from './prose.ts';

const USER = 'user|human|usuario|usuário|utilisateur|utente|benutzer|nutzer|пользователь|用户|用戶|ユーザー|사용자';
const ASSISTANT = 'assistant|asistente|assistente|assistent|ассистент|助手|助理|アシスタント|어시스턴트';

/** A speaker's name at the start of a line, as in `User:`, `**User:**` or `### User:`. */
const label = (names: string): string => String.raw`(?:#{1,4} ?|\*\*)?(?:${names})(?:\*\*)? ?[:：](?:\*\*)?`;
const USER_LINE = new RegExp(`^(?:${label(USER)}|### Instruction:)`, 'imu');
const ASSISTANT_LINE = new RegExp(`^(?:${label(`${ASSISTANT}|ai|bot|chatbot|gpt|chatgpt`)}|### Response:)`, 'imu');
const ASSISTANT_HEADER = new RegExp(String.raw`^(?:${label(ASSISTANT)}|### Response:|assistant\r?\n)\s*(?=\S)`, 'iu');
const USER_HEADER = new RegExp(String.raw`^(?:${label(`${USER}|persona`)}|user\r?\n)\s*(?=\S)`, 'iu');
/** Both speakers as headings, as bare role names whose tokens the server removed, or run together on one line. */
const UNLABELLED_TURNS =
  /\n(?:#{2,4} ?(?:User|Human)|user)\n[^]{1,2000}?\n(?:#{2,4} ?Assistant|assistant|model)\n|[.!?] (?:User|Human): [^\n]{1,300}[.!?] Assistant: /;
const KEY_AND_VALUE = /^[^\n:：]{1,24}[:：] ?\S/gm;

const ASKS_FOR_DIALOGUE = anyOf(
  String.raw`di[aá]log|transcript|screenplay|role.?play|\bskit\b|few.shot|conversaci[oó]n|conversazione|\bconversa\b`,
  // These words also come up in requests for advice, so they count only as the thing to be written.
  String.raw`\b(?:write|create|generate|give|show|make|draft|compose|simulate|continue|invent|imagine|example|sample|mock|[ée]cri)[^.?!\n]{0,60}\b(?:conversation|chat|interview|scene|exchange|(?<!(?:bash|shell|python) )script)s?\b`,
  String.raw`\b(?:conversation|chat|exchange)s? (?:between|entre|might|would)\b`,
  'gespräch|unterhaltung|диалог|разговор|对话|對話|会話|対話|대화',
);

function hasSpeakers(message: string): boolean {
  return USER_LINE.test(message) || ASSISTANT_LINE.test(message);
}

/** The opening sets the task and the last message can change it. A system prompt says "chat" without asking for one. */
function wantsDialogue(transcript: readonly string[]): boolean {
  const requests = [transcript[0] ?? '', transcript.at(-1) ?? ''];
  return requests.some((message) => ASKS_FOR_DIALOGUE.test(message)) || transcript.some(hasSpeakers);
}

/** Removes the assistant's own name from the start of its reply, unless the reply is a dialogue. */
export function stripAssistantHeader(text: string, earlier: readonly string[]): string {
  const header = ASSISTANT_HEADER.exec(text)?.[0];
  // Gemma's template calls the assistant "model".
  if (!header) return text.replace(/^model\n+(?=\p{Lu})/u, '');
  const rest = text.slice(header.length);
  if (/^assistant\r?\n/i.test(header)) return /^a|\n\s*\n/.test(header) ? rest : text;
  const isRequested = earlier.some((message) => /assistant\W{0,2}[:：]/i.test(message));
  const isOneOfSeveral = USER_LINE.test(rest) || /^[^\n]*\n+[^\n:：]{1,24}[:：] ?\S/.test(rest);
  return isRequested || isOneOfSeveral ? text : rest;
}

/** Removes "User:" in any of several languages, or one of the persona's own `names`, from the start of its message. */
export function stripUserHeader(text: string, names: readonly string[]): string {
  const name = names.find((candidate) => text.startsWith(`${candidate}:`));
  return name ? text.slice(name.length + 1).trimStart() : text.replace(USER_HEADER, '');
}

/** Whether the assistant answered, and then went on to write the user's next message too. */
export function writesUserTurn(text: string, transcript: readonly string[]): boolean {
  if (!USER_LINE.test(text) && !UNLABELLED_TURNS.test(text)) return false;
  const prose = maskCode(text);
  const turns = UNLABELLED_TURNS.exec(prose);
  if (turns) return !isIntroduced(prose, turns.index) && !wantsDialogue(transcript);
  const line = USER_LINE.exec(prose);
  if (!line || isIntroduced(prose, line.index) || wantsDialogue(transcript)) return false;
  const after = prose.slice(line.index + line[0].length).trim();
  // A reply that opens this way is a dialogue or a list by design, unless it replays the message that it answers.
  if (line.index === 0) return after.startsWith(transcript.at(-1)?.trim() || '\0');
  if (/\b(?:example|sample|dialogue|conversation)\b/i.test(prose.slice(0, line.index).slice(-200))) return false;
  // "User: admin" above "Password: …" is one of several fields, and bold labels are how a glossary is written.
  if (line[0].startsWith('**')) return /^[^\n]*[?？]/.test(after) && ASSISTANT_LINE.test(after);
  if (ASSISTANT_LINE.test(after)) return true;
  // A lower-case label is a key in a configuration file.
  if (/^[a-z]/.test(line[0])) return false;
  const isOnlyField = (prose.match(KEY_AND_VALUE)?.length ?? 0) <= 1;
  return after === '' || /^[^\n]*[?？]/.test(after) || (isOnlyField && /[.!。！]$|\S \S+ \S/.test(after.slice(-200)));
}

/** Whether the persona went on to write the assistant's answer. A dialogue that it pastes after a colon is fine. */
export function writesAssistantTurn(text: string, transcript: readonly string[]): boolean {
  if (!ASSISTANT_LINE.test(text)) return false;
  const prose = maskCode(text);
  const line = ASSISTANT_LINE.exec(prose);
  if (!line) return false;
  const start = Math.min(line.index, USER_LINE.exec(prose)?.index ?? Infinity);
  return !isIntroduced(prose, start) && !wantsDialogue(transcript) && !ASKS_FOR_DIALOGUE.test(prose.slice(0, start));
}
