export const TASK_QUEUE = 'colloquy';
export const DEFAULT_STORE = 'default';
export const STORE_NAME = /^[\w-]{1,64}$/;

/**
 * How long a turn's worker may be silent before the turn is retried elsewhere. Each heartbeat is a write to Temporal's
 * database, so with thousands of slow calls open a shorter time would cost more than the calls' own bookkeeping.
 */
export const TURN_HEARTBEAT_MS = 30_000;

/** Only workers that hold a store's files serve its queue. */
export function filesQueue(store: string): string {
  return `colloquy-files-${store}`;
}

/** All of type Keyword. A cluster without them works, but cannot be searched by them. */
export const SEARCH_ATTRIBUTES = {
  promptId: 'ColloquyPromptId',
  persona: 'ColloquyPersona',
  outcome: 'ColloquyOutcome',
} as const;

/** The failure type of a conversation that failed, and saved that it did. */
export const CONVERSATION_FAILED = 'ConversationFailed';

export function conversationWorkflowId(folderId: string, promptId: string): string {
  return `${folderId}/${promptId}`;
}
