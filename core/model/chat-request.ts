export interface ToolCall {
  id: string;
  name: string;
  /** The arguments as the model wrote them. They should be JSON, but nothing has checked that yet. */
  arguments: string;
}

export interface ChatMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  /** The tools that an assistant message calls. */
  toolCalls?: ToolCall[];
  /** The call that a tool message answers. */
  toolCallId?: string;
  /** The tool that wrote a tool message. */
  name?: string;
  /**
   * The provider's own assistant message, as JSON. It is sent in place of the fields above, because providers reject a
   * tool loop unless their reasoning, signatures and ids come back unchanged.
   */
  original?: string;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  maxTokens: number;
  temperature?: number;
  /** A JSON schema for the reply. Some servers ignore it, so the prompt must describe the format too. */
  schema?: object;
  /** OpenAI function definitions, each of the form `{ type: 'function', function: { name, parameters } }`. */
  tools?: object[];
  /** Makes the model answer in words although it has tools. */
  toolChoice?: 'none';
  /** Further fields of the request's body, which override Colloquy's own. */
  body?: Record<string, unknown>;
}

export function charsOf(messages: readonly { content: string }[]): number {
  return messages.reduce((sum, message) => sum + message.content.length, 0);
}
