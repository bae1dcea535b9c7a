import { InputError } from '../../errors.ts';
import type { ToolCall } from '../../model/chat-request.ts';
import type { Message } from '../self-play/turn.ts';
import { isRecord, structureOf, textOf } from './cells.ts';
import {
  contentOf,
  logRoleNamed,
  roleNameOf,
  toolCallsIn,
  type MessageContent,
  type ToolResult,
} from './chat-messages.ts';
import { excerpt } from './columns.ts';

/** Something about a row that the user should be told. `prompt-notes.ts` has the sentence for each. */
export type Remark = 'media' | 'laterTurns' | 'earlierTurns' | 'lateSystem' | 'brokenChat';

/** The start of a log, which is all that is needed to open a new conversation. */
export interface Opening {
  system: string | null;
  /** The first run of user messages. */
  texts: string[];
  remarks: Remark[];
}

export interface ChatLog extends Opening {
  messages: Message[];
}

export function joinTexts(texts: (string | null | undefined)[]): string {
  return texts.filter((text) => text?.trim()).join('\n\n');
}

function unknownRole(name: string): InputError {
  return new InputError(
    `has a message with the unknown role ${excerpt(name)}. Rename it to user, assistant, system or tool`,
  );
}

/** Benchmarks such as MT-Bench list a user's turns with no roles, as texts or as `{"content": …}`. */
function turnsWithoutRoles(list: unknown[]): string[] | undefined {
  if (list.some((item) => isRecord(item) && roleNameOf(item) !== undefined)) return undefined;
  return list.map((item) => {
    const text = isRecord(item) ? (item.content ?? item.text) : item;
    if (typeof text === 'string') return text;
    throw new InputError('is neither text nor a list of messages. Correct it, or name another column');
  });
}

function* withRoles(list: unknown[]): Generator<{ raw: Record<string, unknown>; name: string }> {
  for (const raw of list) {
    const name = isRecord(raw) ? roleNameOf(raw) : undefined;
    if (!isRecord(raw) || name === undefined) throw new InputError('has a message with no role. Give it one');
    yield { raw, name };
  }
}

/** Reads a log up to its first reply. What follows is not checked, because it is not used. */
export function readOpening(list: unknown[]): Opening {
  const turns = turnsWithoutRoles(list);
  if (turns) return { system: null, texts: turns.slice(0, 1), remarks: turns.length > 1 ? ['laterTurns'] : [] };
  const system = [];
  const texts = [];
  const remarks = new Set<Remark>();
  let unknownName;
  for (const { raw, name } of withRoles(list)) {
    const role = logRoleNamed(name);
    if (role === 'user' || role === 'system') {
      const { text, hasMedia } = contentOf(raw);
      if (hasMedia) remarks.add('media');
      if (role === 'user') texts.push(text);
      else system.push(text);
    } else if (texts.length > 0) {
      remarks.add('laterTurns');
      break;
    } else {
      remarks.add('earlierTurns');
      if (!role) unknownName ??= name;
    }
  }
  if (texts.length === 0 && unknownName !== undefined) throw unknownRole(unknownName);
  return { system: joinTexts(system) || null, texts, remarks: [...remarks] };
}

/** The text of every user message of a log. */
export function readUserTexts(list: unknown[]): string[] {
  const turns = turnsWithoutRoles(list);
  if (turns) return turns;
  const fromUser = [...withRoles(list)].filter(({ name }) => logRoleNamed(name) === 'user');
  return fromUser.length > 0 ? fromUser.map(({ raw }) => contentOf(raw).text) : readOpening(list).texts;
}

/** Reads a whole log into messages that an endpoint will accept. Only its last tool calls may be unanswered. */
export function readLog(list: unknown[]): ChatLog {
  const turns = turnsWithoutRoles(list);
  if (turns && turns.length > 1) {
    throw new InputError(
      'is a list of texts that does not say who wrote each. Write them as {"role", "content"} messages',
    );
  }
  const log = new LogBuilder();
  const system = [];
  const remarks = new Set<Remark>();
  const entries = turns?.map((content) => ({ role: 'user', content })) ?? list;
  for (const { raw, name } of withRoles(entries)) {
    const role = logRoleNamed(name);
    if (!role) throw unknownRole(name);
    const content = contentOf(raw);
    if (content.hasMedia) remarks.add('media');
    for (const result of content.results) log.addResult(result);
    if (role === 'user') log.addUser(content.text);
    else if (role === 'assistant' || role === 'call') log.addAssistant(content);
    else if (role === 'system') {
      system.push(content.text);
      if (log.messages.length > 0) remarks.add('lateSystem');
    }
  }
  log.dropEmptyReply();
  if (list.length > 0 && !remarks.has('media') && !log.messages.some((message) => message.role === 'user')) {
    throw new InputError('has no message from a user. Add one, or remove the row');
  }
  return {
    system: joinTexts(system) || null,
    texts: readOpening(entries).texts,
    remarks: [...remarks],
    messages: log.messages,
  };
}

/** Splits text into what is inside each `<tag>…</tag>`, and the rest. */
function splitTagged(text: string, tag: string): { inside: string[]; outside: string } {
  const [start = '', ...pieces] = text.split(`<${tag}>`);
  const pairs = pieces.map((piece) => piece.split(`</${tag}>`));
  const outside = [start, ...pairs.flatMap((pair) => pair.slice(1))].map((piece) => piece.trim());
  return { inside: pairs.map(([inside = '']) => inside.trim()), outside: joinTexts(outside) };
}

/** Joins consecutive messages of one role, and pairs each tool result with its call. */
class LogBuilder {
  readonly messages: Message[] = [];
  private unanswered: ToolCall[] = [];
  private callCount = 0;

  addUser(text: string): void {
    if (!text.trim()) return;
    this.refuseUnansweredCalls();
    this.dropEmptyReply();
    const last = this.messages.at(-1);
    if (last?.role === 'user') last.content = joinTexts([last.content, text]);
    else this.messages.push({ role: 'user', content: text });
  }

  addAssistant({ text, reasoning, calls }: MessageContent): void {
    const [, thought, answer = text] = /^\s*<think>(.*?)<\/think>\s*(.*)$/s.exec(text) ?? [];
    if (!answer.trim() && calls.length === 0 && !reasoning && !thought) return;
    let message = this.messages.at(-1);
    // Some logs write parallel calls as one message each.
    if (message?.role !== 'assistant' || calls.length === 0) this.refuseUnansweredCalls();
    if (message?.role !== 'assistant') this.messages.push((message = { role: 'assistant', content: '' }));
    message.content = joinTexts([message.content, answer]);
    this.addCalls(message, calls);
    const reasoningText = joinTexts([message.reasoningText, reasoning, thought?.trim()]);
    if (reasoningText) message.reasoningText = reasoningText;
  }

  addResult(result: ToolResult): void {
    const last = this.messages.at(-1);
    // Hermes-style logs write calls inside the assistant's text. Only the result that follows shows that they are calls.
    if (last?.role === 'assistant' && !last.toolCalls && last.content.includes('<tool_call>')) {
      const { inside, outside } = splitTagged(last.content, 'tool_call');
      last.content = outside;
      this.addCalls(last, inside.flatMap(toolCallsIn));
    }
    for (const content of this.separateResults(result)) {
      const call =
        this.unanswered.find(({ id }) => id === result.id) ??
        this.unanswered.find(({ name }) => name === result.name) ??
        this.unanswered[0];
      if (!call)
        throw new InputError('has a tool result that answers no tool call. Add the call, or remove the result');
      this.unanswered = this.unanswered.filter((other) => other !== call);
      this.messages.push({ role: 'tool', content, toolCallId: call.id, name: call.name });
    }
  }

  /** ShareGPT logs may answer parallel calls in one message, with a tag or a list item for each. */
  private separateResults({ content, id, name }: ToolResult): string[] {
    if (content.trimStart().startsWith('<tool_response>')) return splitTagged(content, 'tool_response').inside;
    const items =
      this.unanswered.length > 1 && !id && !name && this.messages.at(-1)?.role !== 'tool' && structureOf(content);
    const isOneForEach = Array.isArray(items) && items.length === this.unanswered.length;
    return isOneForEach ? items.map((item) => textOf(item) ?? '') : [content];
  }

  /** Reasoning may be logged as a message of its own. If no answer or call follows it, nothing can be sent. */
  dropEmptyReply(): void {
    const last = this.messages.at(-1);
    if (last?.role === 'assistant' && !last.content && !last.toolCalls) this.messages.pop();
  }

  private addCalls(message: Message, calls: ToolCall[]): void {
    for (const call of calls) {
      // Nine letters and digits is the only form of id that every provider accepts.
      const numbered = { ...call, id: call.id || `call${String(++this.callCount).padStart(5, '0')}` };
      (message.toolCalls ??= []).push(numbered);
      this.unanswered.push(numbered);
    }
  }

  private refuseUnansweredCalls(): void {
    const [call] = this.unanswered;
    if (!call) return;
    throw new InputError(
      `goes on after a call to the tool ${excerpt(call.name)} that has no result. Add the result, or remove the call`,
    );
  }
}
