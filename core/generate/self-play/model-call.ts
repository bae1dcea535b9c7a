import type { ChatRequest } from '../../model/chat-request.ts';
import type { Answer } from '../../model/models.ts';
import type { Fault } from '../replies/faults.ts';
import type { StepOutput } from './conversation.ts';
import type { Message, Turn } from './turn.ts';

export type Reply = Extract<Answer, { kind: 'completion' }>;

/** What a role makes of a reply: a fault, or its output. The caller adds where a message came from. */
export type ReadReply =
  | { fault: Fault; detail?: string }
  | { fault?: undefined; message: Message & Partial<Pick<Turn, 'done' | 'needsAnswer' | 'original'>> }
  | ({ fault?: undefined; message?: undefined } & Pick<StepOutput, 'preference' | 'verdict'>);

/** What one kind of step asks a model, and how it reads the reply. The role's own system prompt goes before `messages`. */
export interface ModelCall extends Pick<ChatRequest, 'messages' | 'schema' | 'tools' | 'toolChoice'> {
  read: (reply: Reply) => ReadReply | Promise<ReadReply>;
}
