/** A generated message, and where it came from. */
export interface Turn {
  role: 'user' | 'assistant';
  content: string;
  /** Whether the persona ended the conversation with this message. */
  done: boolean;
  /** The endpoint's name, with the replica's number if it has several. Never its URL. */
  endpoint: string;
  /** The model that the server said it served. */
  model: string;
  /** Whether the built-in simulator wrote it. */
  simulated: boolean;
  /** When the reply arrived, in Unix milliseconds, and how long the call took. */
  at: number;
  ms: number;
  attempts: number;
  /** Tokens of the call that was kept. `reasoning` is part of `output`. */
  input: number;
  cachedInput: number;
  output: number;
  reasoning: number;
}

export type EndReason = 'resolved' | 'max_turns';
