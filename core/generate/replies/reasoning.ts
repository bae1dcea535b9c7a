/** Splits a reply into its reasoning and its answer. Undefined if the reasoning never ends. */
export function separateReasoning(content: string): { answer: string; reasoningText: string | undefined } | undefined {
  const [block, reasoning] = /^\s*(?:<think>)?([^]*?)<\/think>/.exec(content) ?? [];
  if (block) return { answer: content.slice(block.length).trimStart(), reasoningText: reasoning?.trim() || undefined };
  return /^\s*<think>/.test(content) ? undefined : { answer: content, reasoningText: undefined };
}
