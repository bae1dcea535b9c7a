import type { ToolCall } from './chat-request.ts';

/** Why a conversation could not be finished. */
export interface Failure {
  /** A short, stable name to count by, such as `context_overflow`. */
  kind: string;
  cause: string;
}

export interface Usage {
  input: number;
  cachedInput: number;
  output: number;
  reasoning: number;
}

/** The model answered. Whether the text makes a good turn is for the role to say. */
export interface Completion {
  kind: 'completion';
  content: string;
  /** Whether it hit the token cap, or the server stopped it for looping. */
  cutOff: boolean;
  /** Whether the server returned the model's thinking in a field of its own. */
  thinkingApart: boolean;
  /** The thinking that the server returned apart from the content, or an empty string. */
  reasoningText: string;
  toolCalls: ToolCall[];
  /** The provider's own message as JSON, to be sent back in a tool loop. It is present only with tool calls. */
  original?: string;
  /** Whether `shouldStop` ended the call. */
  stoppedEarly?: boolean;
  model?: string;
  fingerprint?: string;
}

/** A feature of the request that this server does not take. */
export type Objection =
  { to: 'cap-field' | 'cap-size' | 'schema' | 'system' } | { to: 'cap-in-context'; contextLength?: number };

export type Trouble =
  /** Too many calls. Never counts against a prompt. */
  | { kind: 'throttled'; cause: string; retryAfterMs?: number; overQuota: boolean }
  /** A person must act. Never counts against a prompt. */
  | { kind: 'hold'; cause: string }
  /** Counts against the prompt only if the endpoint works for others. */
  | { kind: 'error'; cause: string; timedOut?: boolean }
  /** This conversation can never pass. */
  | { kind: 'refused'; failure: Failure };

/** Everything that a call can come to. `usage` is present whenever the call may have been billed. */
export type Outcome = (Completion | Trouble) & { usage?: Usage; objection?: Objection };
