/** The three roles of a chat, each with the names that public datasets give it, in lower case. */
export const ROLE_ALIASES = {
  user: ['user', 'human', 'prompter'],
  assistant: ['assistant', 'gpt', 'chatgpt', 'chatbot', 'bing', 'bard', 'llm', 'model'],
  system: ['system'],
} as const;

export type ChatRole = keyof typeof ROLE_ALIASES;

const ROLES_BY_ALIAS = new Map<string, ChatRole>(
  Object.entries(ROLE_ALIASES).flatMap(([role, aliases]) => aliases.map((alias) => [alias, role as ChatRole] as const)),
);

/** The role that a dataset means by `name`, in any letter case. Undefined if the name is not known. */
export function roleNamed(name: string): ChatRole | undefined {
  return ROLES_BY_ALIAS.get(name.toLowerCase());
}
