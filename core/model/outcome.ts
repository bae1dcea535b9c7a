import type { ToolCall } from './chat-request.ts';
import type { Spend } from './spend.ts';

/** Why a conversation could not be finished. */
export interface Failure {
  /** A short, stable name to count by, such as `context_overflow`. */
  kind: string;
  cause: string;
}

/** The tokens of one call. `input` includes `cachedInput`, and `output` includes `reasoning`. */
export interface Usage {
  input: number;
  cachedInput: number;
  output: number;
  reasoning: number;
}

/** What else decides the cost of one call. */
export type Billing = Pick<Spend, 'cacheWriteInput' | 'billedUsd' | 'tier' | 'estimated'>;

/** The model answered. Whether the text makes a good turn is for the caller to say. */
export interface Completion {
  kind: 'completion';
  content: string;
  /** Whether the reply hit the token cap, or was stopped for looping. */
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
  /** The token cap that was sent, if the server would not take the one that was asked for. */
  loweredCap?: number;
  model?: string;
  fingerprint?: string;
}

/** A change to the request that may get it accepted. */
export interface RequestFix {
  change:
    | 'rename-cap'
    | 'lower-cap'
    | 'omit-cap'
    | 'omit-schema'
    | 'fold-system-prompt'
    | 'omit-stream-options'
    | 'omit-stream'
    | 'add-empty-reasoning'
    | 'skip-signatures';
  /** The largest cap that the error says would pass. */
  maxCap?: number;
  contextLength?: number;
}

export type CallError =
  /** The endpoint wants fewer calls. This never counts against a prompt. */
  | { kind: 'throttled'; cause: string; retryAfterMs?: number; overQuota: boolean }
  /** A person must act, so the run waits. This never counts against a prompt. */
  | { kind: 'hold'; cause: string }
  /** This counts against the prompt only if the endpoint works for others. */
  | { kind: 'error'; cause: string; timedOut?: boolean }
  /** This conversation can never pass. */
  | { kind: 'refused'; failure: Failure };

/** Everything that a call can come to. `usage` is present whenever the call may have been billed. */
export type Outcome = (Completion | CallError) & { usage?: Usage; billing?: Billing; fix?: RequestFix };

export function spendOf(model: string, { usage, billing }: Outcome): Spend | undefined {
  if (!usage) return undefined;
  return { model, calls: 1, input: usage.input, cachedInput: usage.cachedInput, output: usage.output, ...billing };
}
