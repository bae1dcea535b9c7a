import type { ToolCall } from '../../model/chat-request.ts';

/** One message of a conversation, whether it came from the source or was generated. */
export interface Message {
  role: 'user' | 'assistant' | 'tool';
  /** Empty for an assistant's message that only calls tools. */
  content: string;
  toolCalls?: ToolCall[];
  /** On a tool's result: the call that it answers, and the tool's name. */
  toolCallId?: string;
  name?: string;
  /** What the assistant thought before this message. */
  reasoningText?: string;
}

/** A generated message, and where it came from. */
export interface Turn extends Message {
  /** Whether the persona ended the conversation with this message. */
  done: boolean;
  /** Set on a closing message that still asks for something. The assistant answers it, and the conversation ends there. */
  needsAnswer?: boolean;
  /** Set if the message's reasoning was dropped, to keep the conversation within its size limit. */
  reasoningDropped?: boolean;
  /** The endpoint's name, with the replica's number if it has several. Never its URL. */
  endpoint: string;
  /** The model that the server said it served. Empty for the result of a real tool. */
  model: string;
  /** Whether the built-in simulator wrote it. */
  simulated: boolean;
  /** When the reply arrived, in Unix milliseconds, and how long the call took. */
  at: number;
  ms: number;
  attempts: number;
  /** Why each earlier attempt was rejected, such as `bad_arguments`. */
  faults?: string[];
  /** Tokens of the call that was kept. `reasoning` is part of `output`. */
  input: number;
  cachedInput: number;
  output: number;
  reasoning: number;
  /** The provider's own form of a message that calls tools, as JSON. It is kept only until its tool loop ends. */
  original?: string;
  /** Present if a rival answered too. */
  comparison?: Comparison;
}

/** How the judge ranked the assistant's reply and the rival's. */
export interface Comparison {
  /**
   * `assistant` or `rival` if that reply won in both orders. `flip` if each order had another winner, and otherwise
   * `tie`. The turn itself is the rival's reply if that won, and the assistant's in every other case.
   */
  outcome: 'assistant' | 'rival' | 'tie' | 'flip';
  /** The judge's reasons: first with the assistant's reply shown first, then with the rival's. */
  reasons: string[];
  /** The reply that the conversation did not go on with. */
  other: Pick<Turn, 'content' | 'toolCalls' | 'reasoningText' | 'model'>;
}

/** The judge's scores for a whole conversation. */
export interface Verdict {
  /** Identifies the judge and its criteria. A verdict counts only while the job still has these. */
  rubric: string;
  model: string;
  simulated: boolean;
  reason: string;
  scores: { name: string; score: number }[];
}

export type EndReason = 'resolved' | 'max_turns';
